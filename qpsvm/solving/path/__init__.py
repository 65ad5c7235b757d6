"""The regularisation path: `conditions` for one basis, and a `sweep` from basis to basis."""

from qpsvm.solving.path.curve import Curve
from qpsvm.solving.path.following import path

__all__ = ["Curve", "path"]
