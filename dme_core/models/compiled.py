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

Function = TypeVar("Function", bound=Callable[..., Any])

# Without "nnan" and "ninf", so that comparisons with NaN and infinity keep their meaning.
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}
_SHARED_KERNELS = Path(__file__).parent / "numerics"


@cache
def _cache_folder(package: Path) -> Path:
    """A folder named for all the kernels that code in `package` may call.

    Numba notices a change to a kernel's own file only, and would serve stale callees.
    """
    sources = [path.read_bytes() for home in (package, _SHARED_KERNELS) for path in _sources(home)]
    kernels = [Path(__file__).read_bytes(), *(text for text in sources if b"@kernel" in text)]
    root = os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("dme")
    return Path(root) / hashlib.sha256(b"".join(kernels)).hexdigest()[:16]


def _sources(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.py"))


def kernel(
    *, allocates: bool = False, returns_view: bool = False
) -> Callable[[Function], Function]:
    """Compile on first call, cache on disk, and run without the GIL.

    A kernel may call those of its own folder and of `models/numerics`. Unless it `allocates`
    arrays, it is built without reference counting, which would cost more than the arithmetic of a
    short loop. One that `returns_view` of an array is therefore pasted into its callers.
    """

    def compile_lazily(function: Function) -> Function:
        dispatcher = numba.njit(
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
        if not numba.config.DISABLE_JIT:
            usual = numba.config.CACHE_DIR
            numba.config.CACHE_DIR = str(_cache_folder(Path(function.__code__.co_filename).parent))
            with suppress(RuntimeError):  # no folder is writable: compile in every process
                dispatcher.enable_caching()
            numba.config.CACHE_DIR = usual
        return cast(Function, dispatcher)

    return compile_lazily
