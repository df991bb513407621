"""Long-running jobs in worker processes, behind a bounded queue.

Each job has its own process, so cancelling it kills that process, its memory returns to the system, and jobs
have no random state in common. A job's function is a generator; the last value that it yielded is
`Job.latest_update`.

A worker is a plain subprocess: it reads one pickled request from stdin, and writes pickled reports to stdout.
`multiprocessing` does not fit. Forking is unsafe in a threaded server, and its other start methods re-run the
parent's `__main__` in the child: each worker would import Streamlit, or run a page under `AppTest`.
"""

import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import IO, Any, Generic, Literal, NamedTuple, TypeVar

from .errors import InputError
from .language import Message

Update = TypeVar("Update")
JobState = Literal["waiting", "running", "done", "cancelled", "failed"]

REPORT_INTERVAL_S = 0.2
WORKER_STOPPED_MESSAGE = Message(
    "The job stopped before it finished, perhaps for lack of memory. Start it again."
)
INTERNAL_ERROR_MESSAGE = Message(
    "The job failed because of an internal error in TyphoonFlow. The server's log has the details."
)
_THREAD_ENV_VARS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_NICENESS = 5  # Page requests have priority over jobs.
_LOGGER = logging.getLogger(__name__)


class _Report(NamedTuple):
    """A worker's progress. `error_traceback` is set only for an unexpected exception."""

    state: JobState
    update: Any = None
    message: Message | None = None
    error_traceback: str = ""


class Job(Generic[Update]):
    """One run of a generator function in a worker process.

    `message` is the cause of a failure. `ended_event` is set once the job has ended and its process, if any,
    has exited.
    """

    def __init__(
        self, generator_function: Callable[..., Iterator[Update]], arguments: tuple[Any, ...]
    ) -> None:
        self.state: JobState = "waiting"
        self.latest_update: Update | None = None
        self.message: Message | None = None
        self.ended_event = threading.Event()
        self._request: tuple[Any, ...] = (generator_function, *arguments)
        self._worker: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    @property
    def is_active(self) -> bool:
        """Whether the job is waiting or running."""
        return self.state in ("waiting", "running")

    def cancel(self) -> None:
        """Cancel the job. No-op if it has already ended."""
        self._set_final_state("cancelled")

    def run(self) -> None:
        """Run the job, and block until it has ended."""
        try:
            with self._lock:
                if not self.is_active:
                    return
                self.state, request = "running", self._request
                self._worker = worker = _start_worker()
            with worker:  # Closes the pipes, and waits for the process to exit.
                self._exchange_messages(worker, request)
        except Exception:
            if self.is_active:  # Otherwise the error is from closing the pipe to a dead worker.
                _LOGGER.exception("A worker process could not be started")
                self._set_final_state("failed", WORKER_STOPPED_MESSAGE)
        finally:
            self.ended_event.set()

    def _exchange_messages(self, worker: subprocess.Popen[bytes], request: tuple[Any, ...]) -> None:
        """Send `request` to `worker`, and apply its reports until the job has a final state."""
        assert worker.stdin and worker.stdout
        try:
            _send_object(request, worker.stdin)
            while self.is_active:
                self._apply_report(pickle.load(worker.stdout))
        except (EOFError, OSError, MemoryError, pickle.UnpicklingError):  # The worker died.
            self._set_final_state("failed", WORKER_STOPPED_MESSAGE)
        except Exception:
            self._apply_report(_Report("failed", None, INTERNAL_ERROR_MESSAGE, traceback.format_exc()))

    def _apply_report(self, report: _Report) -> None:
        if report.error_traceback:
            _LOGGER.error("A background job failed\n%s", report.error_traceback)
        if report.update is not None and self.is_active:
            self.latest_update = report.update
        if report.state != "running":
            self._set_final_state(report.state, report.message)

    def _set_final_state(self, state: JobState, message: Message | None = None) -> None:
        """Record the final `state` and `message`, and kill the worker. Only the first call has an effect."""
        with self._lock:
            if not self.is_active:
                return
            self.message, self.state, self._request = message, state, ()
            if self._worker is None:
                self.ended_event.set()
            else:
                self._worker.kill()


class JobQueue:
    """A FIFO queue that runs up to `worker_count` jobs at once, with up to `max_waiting` more waiting."""

    def __init__(self, worker_count: int, max_waiting: int) -> None:
        self._idle_worker_count, self._max_waiting = worker_count, max_waiting
        self._waiting_jobs: list[Job[Any]] = []
        self._lock = threading.Lock()

    def submit(self, generator_function: Callable[..., Iterator[Update]], *arguments: Any) -> Job[Update]:
        """Queue `generator_function(*arguments)`, which the worker must be able to import.

        Raise `InputError` if the queue is full.
        """
        job = Job(generator_function, arguments)
        with self._lock:
            self._waiting_jobs = [other for other in self._waiting_jobs if other.is_active]
            if self._idle_worker_count:
                self._idle_worker_count -= 1
                threading.Thread(target=self._run_jobs, args=(job,), daemon=True).start()
            elif len(self._waiting_jobs) < self._max_waiting:
                self._waiting_jobs.append(job)
            else:
                raise InputError("Too many training jobs are in the queue. Try again in a minute.")
        return job

    def count_jobs_ahead(self, job: Job[Any]) -> int:
        """Return the number of jobs waiting ahead of `job`, or 0 if it is not waiting."""
        with self._lock:
            waiting = [other for other in self._waiting_jobs if other.is_active]
        return waiting.index(job) if job in waiting else 0

    def _run_jobs(self, job: Job[Any] | None) -> None:
        while job is not None:
            job.run()
            with self._lock:
                job = self._waiting_jobs.pop(0) if self._waiting_jobs else None
                self._idle_worker_count += job is None


def _start_worker() -> subprocess.Popen[bytes]:
    """Start `_run_worker` in a new interpreter, with this process's import path and one BLAS thread."""
    environment = os.environ | dict.fromkeys(_THREAD_ENV_VARS, "1")
    environment["PYTHONPATH"] = os.pathsep.join(map(str, sys.path))
    # -P excludes the working directory from the import path.
    command = [sys.executable, "-P", "-c", f"from {__name__} import _run_worker; _run_worker()"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)


def _send_object(value: object, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(value))
    pipe.flush()


def _run_worker() -> None:
    """Run the request on stdin, and write its reports to stdout. Exit when the server has closed the pipe."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the server to handle.
    if sys.platform != "win32":
        os.nice(_NICENESS)
    with suppress(OSError), os.fdopen(os.dup(sys.stdout.fileno()), "wb") as pipe:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A job's printing must not corrupt the reports.
        try:
            generator_function, *arguments = pickle.load(sys.stdin.buffer)
            for report in _iter_reports(generator_function(*arguments)):
                _send_object(report, pipe)
        except MemoryError:
            _send_object(_Report("failed", None, WORKER_STOPPED_MESSAGE), pipe)
        except Exception:
            _send_object(_Report("failed", None, INTERNAL_ERROR_MESSAGE, traceback.format_exc()), pipe)


def _iter_reports(updates: Iterator[Any]) -> Iterator[_Report]:
    """Report the first of `updates`, then one per `REPORT_INTERVAL_S`, then the last with the final state."""
    update, next_report_time = None, time.monotonic()
    try:
        for update in updates:
            if time.monotonic() >= next_report_time:
                yield _Report("running", update)
                next_report_time = time.monotonic() + REPORT_INTERVAL_S
    except InputError as error:
        yield _Report("failed", update, error.message)
    else:
        yield _Report("done", update)
