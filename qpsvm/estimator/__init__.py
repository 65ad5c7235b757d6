"""`solve` as a scikit-learn classifier and regressor, which can stand in for `SVC` and `SVR`."""

from qpsvm.estimator.classifier import CertifiedSVC
from qpsvm.estimator.regressor import CertifiedSVR

__all__ = ["CertifiedSVC", "CertifiedSVR"]
