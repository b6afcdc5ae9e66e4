"""scikit-learn estimators for Min-Max-Plus networks. The mmp binary in this package does all the computing."""

from importlib import import_module
from typing import TYPE_CHECKING

from ._command import MMPError, MMPWarning

__all__ = ["MMPClassifier", "MMPError", "MMPRegressor", "MMPWarning"]

if TYPE_CHECKING:
    from ._classifier import MMPClassifier
    from ._regressor import MMPRegressor
else:

    def __getattr__(name: str) -> object:
        """Import an estimator on first use, so that `python -m mmp` does not wait for scikit-learn."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"._{name.removeprefix('MMP').lower()}", __name__), name)

    def __dir__() -> list[str]:
        return __all__
