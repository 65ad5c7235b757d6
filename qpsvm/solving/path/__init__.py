"""The regularisation path: `conditions` for one basis, `sweep` from basis to basis, and `curve`."""

from qpsvm.solving.path.curve import Curve, path

__all__ = ["Curve", "path"]
