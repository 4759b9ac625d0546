"""The decorator that every compiled kernel goes through."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from platformdirs import user_cache_path

_numba: Any = numba  # its annotations leave out the options and settings used here

Function = TypeVar("Function", bound=Callable[..., Any])

# Without "nnan" and "ninf", so that comparisons with NaN and infinity keep their meaning.
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}


@cache
def _cache_folder(package: str) -> Path:
    """A folder named for the source of every kernel in `package`, and in `models`.

    Numba notices a change to a kernel's own file only, and would serve stale callees.
    """
    homes = [Path(__file__).parents[1] / name for name in sorted({"models", package})]
    sources = [path.read_bytes() for home in homes for path in sorted(home.rglob("*.py"))]
    kernels = b"".join(text for text in sources if b"@kernel" in text)
    root = os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("dme")
    return Path(root) / hashlib.sha256(kernels).hexdigest()[:16]


def kernel(
    *, allocates: bool = False, returns_view: bool = False
) -> Callable[[Function], Function]:
    """`@kernel()` compiles on first call, caches on disk, and runs without the GIL.

    Unless it `allocates` arrays, it is built without reference counting, which would cost more than
    the arithmetic of a short loop. One that `returns_view` of an array is then pasted into its
    callers.
    """

    def compile_lazily(function: Function) -> Function:
        dispatcher = _numba.njit(
            function,
            nogil=True,
            fastmath=_FAST_MATH,
            error_model="numpy",
            # A call left in place may bind to any loaded copy of its callee, and copies round
            # differently: a seed would then give other draws after compiling than from the cache.
            forceinline=True,
            inline="always" if returns_view else "never",
            no_cfunc_wrapper=True,
            _nrt=allocates,
        )
        if not _numba.config.DISABLE_JIT:
            usual = _numba.config.CACHE_DIR
            _numba.config.CACHE_DIR = str(_cache_folder(function.__module__.split(".")[1]))
            with suppress(RuntimeError):  # no folder is writable: compile in every process
                dispatcher.enable_caching()
            _numba.config.CACHE_DIR = usual
        return cast(Function, dispatcher)

    return compile_lazily
