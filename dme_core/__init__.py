"""Defensive model expansion: is a regression good enough, and if not, where is it wrong?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dme_core import modular as modular
    from dme_core import robust as robust
    from dme_core.api import Fit as Fit
    from dme_core.api import fit as fit
    from dme_core.editing import hints as hints
    from dme_core.editing import replay as replay
    from dme_core.errors import Cancelled as Cancelled
    from dme_core.errors import InputError as InputError
    from dme_core.interop.estimators import DMEClassifier as DMEClassifier
    from dme_core.interop.estimators import DMERegressor as DMERegressor
    from dme_core.interop.imported import from_draws as from_draws
    from dme_core.tables import read_table as read_table

# Names load on first use, so that `dme --help` does not wait for numba and pandas.
_HOMES = {
    "Cancelled": "errors",
    "DMEClassifier": "interop.estimators",
    "DMERegressor": "interop.estimators",
    "Fit": "api",
    "InputError": "errors",
    "fit": "api",
    "from_draws": "interop.imported",
    "hints": "editing",
    "read_table": "tables",
    "replay": "editing",
}
_PACKAGES = ("modular", "robust")
__all__ = [*_HOMES, *_PACKAGES]


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
