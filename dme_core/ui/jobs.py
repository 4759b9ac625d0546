"""Work that outlives a click or a refresh: any function that takes a progress callback."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Hashable
from typing import Any, Literal

from dme_core.errors import Cancelled, InputError
from dme_core.models.progress import Progress, Watcher

Work = Callable[[Watcher], Any]
State = Literal["waiting", "running", "done", "failed", "cancelled"]

_log = logging.getLogger(__name__)


class Job:
    """`inputs` says what the work was asked to do, so that a page can tell when it is stale."""

    def __init__(self, work: Work, inputs: Hashable = None) -> None:
        self.inputs = inputs
        self.state: State = "waiting"
        self.progress = Progress("Waiting for its turn", 0.0)
        self.result: Any = None
        self.error = ""
        self._work: Work | None = work
        self._lock = threading.Lock()
        self._ended = threading.Event()

    @property
    def active(self) -> bool:
        return self.state in ("waiting", "running")

    def wait(self, seconds: float) -> bool:
        """Whether the job ended within that time."""
        return self._ended.wait(seconds)

    def cancel(self) -> None:
        """Takes effect at once; the work itself stops when it next reports progress."""
        self._end("cancelled")

    def run(self) -> None:
        with self._lock:
            work, self._work = self._work, None
            if work is None:
                return
            self.state = "running"
        try:
            self._end("done", result=work(self._watch))
        except Cancelled:
            self._end("cancelled")
        except InputError as error:
            self._end("failed", error=str(error))
        except Exception as error:
            _log.exception("A background job failed")
            self._end("failed", error=f"{type(error).__name__}: the server's log has the details.")

    def _watch(self, progress: Progress) -> None:
        if not self.active:
            raise Cancelled
        self.progress = progress

    def _end(self, state: State, result: Any = None, error: str = "") -> None:
        with self._lock:
            if self.active:
                self.result, self.error, self._work = result, error, None
                self.state = state
                self._ended.set()


class JobQueue:
    """Runs jobs in turn on a few threads, which never keep the process from exiting."""

    def __init__(self, workers: int, most_waiting: int) -> None:
        self._spare_workers = workers
        self._most_waiting = most_waiting
        self._waiting: deque[Job] = deque()
        self._lock = threading.Lock()

    def submit(self, job: Job) -> None:
        with self._lock:
            self._waiting = deque(waiting for waiting in self._waiting if waiting.active)
            if self._spare_workers:
                self._spare_workers -= 1
                threading.Thread(target=self._serve, args=(job,), daemon=True).start()
            elif len(self._waiting) < self._most_waiting:
                self._waiting.append(job)
            else:
                raise InputError("The server has too many jobs waiting. Try again in a minute.")

    def _serve(self, job: Job) -> None:
        while True:
            job.run()
            with self._lock:
                if not self._waiting:
                    self._spare_workers += 1
                    return
                job = self._waiting.popleft()


QUEUE = JobQueue(workers=2, most_waiting=16)
