"""Compiles the samplers in the background from the moment the server starts."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from dme_core.models.progress import Progress, Watcher
from dme_core.ui.jobs import Job


def _compile(_: Watcher) -> None:
    from dme_core.models.sampling import compile_kernels

    compile_kernels()


COMPILATION = Job(_compile)


@asynccontextmanager
async def compile_at_startup(_: object) -> AsyncIterator[None]:
    threading.Thread(target=COMPILATION.run, daemon=True).start()
    yield


def wait_for_kernels(watch: Watcher) -> None:
    """Wait in a way that the user can see and cancel."""
    while COMPILATION.state == "running":
        watch(Progress("Preparing the sampler", 0.0))
        COMPILATION.wait(0.25)
