"""Background training runs. A run belongs to the browser, so it survives a reload or a lost connection."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import streamlit as st

from core.errors import InputError
from core.jobs import Job, JobQueue
from core.language import tr
from pages.common.state.client import get_user_store
from pages.common.widgets.text import escape_markdown

# One queue for the whole server. A worker takes about 300 MB while it runs.
QUEUE = JobQueue(worker_count=2, max_waiting=8)
REFRESH_INTERVAL_S = 0.7
MAX_FINISHED_RUNS = 60  # across all clients; the oldest are evicted

_RUNS: dict[tuple[str, str], "TrainingRun"] = {}  # by (owner, run key), oldest first
_LOCK = threading.Lock()


@dataclass(frozen=True)
class TrainingRun:
    """A background job, with the `context` needed to show its result after the selected storm changes."""

    job: Job[Any]
    context: Any


def get_run(run_key: str) -> TrainingRun | None:
    """Return this client's latest run under `run_key`, if any."""
    return _RUNS.get((get_user_store().owner, run_key))


def is_running(run_key: str) -> bool:
    """Return whether this client's run under `run_key` is queued or running."""
    run = get_run(run_key)
    return run is not None and run.job.is_active


def start_run(
    run_key: str, context: Any, job_function: Callable[..., Iterator[Any]], *arguments: Any
) -> None:
    """Submit `job_function(*arguments)` as this client's run under `run_key`.

    Raises `InputError` if the client has an active run, so that one client cannot fill the queue.
    """
    client_owner = get_user_store().owner
    with _LOCK:
        if any(run.job.is_active for (owner, _), run in _RUNS.items() if owner == client_owner):
            raise InputError(
                "You have another run in progress. Wait for it, or cancel it where you started it."
            )
        new_run = TrainingRun(QUEUE.submit(job_function, *arguments), context)
        _RUNS.pop((client_owner, run_key), None)
        _RUNS[client_owner, run_key] = new_run
        for key in [key for key, run in _RUNS.items() if not run.job.is_active][:-MAX_FINISHED_RUNS]:
            del _RUNS[key]


def clear_client_runs() -> None:
    """Cancel and remove all runs of the current client."""
    client_owner = get_user_store().owner
    with _LOCK:
        for key in [key for key in _RUNS if key[0] == client_owner]:
            _RUNS.pop(key).job.cancel()


def show_start_button(run_key: str, label: str, on_start: Callable[[], None]) -> None:
    """Draw a button that calls `on_start`, which must call `start_run`.

    If that raises `InputError`, the error is shown and the previous result remains.
    """
    if st.button(
        label,
        type="primary",
        icon=":material/play_arrow:",
        disabled=is_running(run_key),
        key=f"start_{run_key}",
    ):
        try:
            on_start()
        except InputError as error:
            st.error(escape_markdown(str(error)))
        else:
            st.rerun()


def show_run(
    run_key: str,
    get_progress: Callable[[TrainingRun], tuple[float, str]],
    show_result: Callable[[TrainingRun], None],
) -> TrainingRun | None:
    """Show the progress of the run under `run_key`, or its failure or cancellation.

    Returns the run once it has ended with a result, which may be partial, and otherwise None.
    """
    run = get_run(run_key)
    if run is None:
        return None
    job = run.job
    if job.is_active:
        _show_progress(run, get_progress, show_result)
        return None
    if job.state == "failed":
        st.error(escape_markdown(str(job.message)))
    elif job.state == "cancelled":
        st.info(tr("You cancelled the run."))
    return run if job.latest_update else None


@st.fragment(run_every=REFRESH_INTERVAL_S)
def _show_progress(
    run: TrainingRun,
    get_progress: Callable[[TrainingRun], tuple[float, str]],
    show_result: Callable[[TrainingRun], None],
) -> None:
    job = run.job
    if not job.is_active:
        st.rerun()
    if job.state == "waiting":
        fraction, text = (
            0.0,
            tr("Waiting for a free worker. Runs ahead of yours: {count}", count=QUEUE.count_jobs_ahead(job)),
        )
    else:
        fraction, text = get_progress(run) if job.latest_update else (0.0, tr("Starting"))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.progress(min(fraction, 1.0), text)
        st.button(tr("Cancel"), icon=":material/stop:", on_click=job.cancel)
    if job.latest_update:
        show_result(run)
