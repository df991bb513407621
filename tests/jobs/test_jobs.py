import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest

from core.errors import InputError
from core.jobs import INTERNAL_ERROR_MESSAGE, WORKER_STOPPED_MESSAGE, JobQueue
from core.paths import ROOT
from core.published.track_lstm.experiments import prepare_experiment
from core.published.track_lstm.runs import TrainingPlan, iter_training, run_experiment
from tests.jobs import generators

TIMEOUT_S = 120
# The script has no `__main__` guard, and exits without cancelling its job.
SERVER_SCRIPT = """
import os, sys, time
sys.path.insert(0, sys.argv[1])
from core.jobs import JobQueue
from tests.jobs import generators
print("script", file=sys.stderr, flush=True)
queue = JobQueue(2, 0)
thread_job, pid_job = queue.submit(generators.yield_thread_counts), queue.submit(generators.yield_pid_forever)
while thread_job.is_active or pid_job.latest_update is None:
    time.sleep(0.01)
print(thread_job.latest_update, pid_job.latest_update, flush=True)
os._exit(0)
"""


def wait_until_ended(job):
    assert job.ended_event.wait(TIMEOUT_S)
    return job


def wait_until_started(job):
    deadline = time.monotonic() + TIMEOUT_S
    while job.latest_update is None:
        assert job.is_active and time.monotonic() < deadline
        time.sleep(0.01)
    return job


def test_job_delivers_last_update_and_input_error():
    queue = JobQueue(1, 1)
    completed_job, failed_job = map(
        wait_until_ended,
        [queue.submit(generators.yield_integers, 1000), queue.submit(generators.raise_input_error)],
    )
    assert (completed_job.state, completed_job.latest_update) == ("done", 1000)
    assert (failed_job.state, failed_job.message) == (
        "failed",
        InputError("Only {count} fixes.", count=2).message,
    )


def test_queue_is_bounded_and_cancel_frees_capacity_and_worker():
    queue = JobQueue(1, 2)
    running, first, second = (queue.submit(generators.yield_pid_forever) for _ in range(3))
    with pytest.raises(InputError, match="Too many"):
        queue.submit(generators.yield_pid_forever)
    assert queue.count_jobs_ahead(second) == 1
    first.cancel()
    last = queue.submit(generators.yield_integers, 3)
    second.cancel()
    wait_until_started(running).cancel()
    assert wait_until_ended(last).latest_update == 3
    assert running.state == "cancelled" and not psutil.pid_exists(running.latest_update)
    assert first.ended_event.is_set() and first.latest_update is second.latest_update is None


def test_killed_worker_fails_job_and_next_job_succeeds():
    queue = JobQueue(1, 1)
    job = wait_until_started(queue.submit(generators.yield_pid_forever))
    psutil.Process(job.latest_update).kill()
    assert (wait_until_ended(job).state, job.message) == ("failed", WORKER_STOPPED_MESSAGE)
    assert wait_until_ended(queue.submit(generators.yield_integers, 2)).latest_update == 2


@pytest.mark.parametrize(
    ("generator_function", "expected_log"),
    [
        (generators.raise_zero_division, "ZeroDivisionError"),
        (generators.raise_os_error, "FileNotFoundError"),
        (generators.yield_unpicklable, "cannot pickle"),
        (lambda: iter([1]), "<lambda>"),
    ],
    ids=["exception", "OSError", "unpicklable update", "unpicklable request"],
)
def test_unexpected_job_exception_is_logged(caplog, generator_function, expected_log):
    job = wait_until_ended(JobQueue(1, 0).submit(generator_function))
    assert (job.state, job.message) == ("failed", INTERNAL_ERROR_MESSAGE)
    assert expected_log in caplog.text


def test_cancel_interrupts_worker_that_is_not_yielding():
    job = wait_until_started(JobQueue(1, 0).submit(generators.yield_pid_then_sleep, 2 * TIMEOUT_S))
    job.cancel()
    assert wait_until_ended(job).state == "cancelled"
    assert not psutil.pid_exists(job.latest_update)


def test_worker_start_failure_fails_job_and_frees_capacity(monkeypatch, tmp_path, caplog):
    queue = JobQueue(1, 1)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", str(tmp_path / "missing"))
        job = wait_until_ended(queue.submit(generators.yield_integers, 1))
    assert (job.state, job.message) == ("failed", WORKER_STOPPED_MESSAGE)
    assert "could not be started" in caplog.text
    assert wait_until_ended(queue.submit(generators.yield_integers, 2)).latest_update == 2


@pytest.mark.slow
def test_worker_skips_main_script_uses_one_thread_and_exits_with_server(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    (tmp_path / "server.py").write_text(SERVER_SCRIPT)
    command = [sys.executable, tmp_path / "server.py", ROOT]
    result = subprocess.run(
        command, capture_output=True, text=True, timeout=TIMEOUT_S, cwd=tmp_path, check=True
    )
    thread_counts, worker_pid = result.stdout.split()
    assert (result.stderr, thread_counts) == ("script\n", "{1}")
    with suppress(psutil.NoSuchProcess):  # Its stderr is closed, so it is exiting or has exited.
        process, deadline = psutil.Process(int(worker_pid)), time.monotonic() + TIMEOUT_S
        while process.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.01)


@pytest.mark.slow
def test_concurrent_training_jobs_match_single_run(soudelor, archive):
    pytest.importorskip("torch")
    experiment = prepare_experiment(
        soudelor, soudelor.time[20], archive, TrainingPlan(counts=(20,), seed_count=1, seed=7)
    )
    queue = JobQueue(2, 0)
    jobs = [queue.submit(iter_training, experiment) for _ in range(2)]
    (expected_run,) = run_experiment(experiment)
    for job in jobs:
        (run,) = wait_until_ended(job).latest_update
        assert run.losses == expected_run.losses
        np.testing.assert_array_equal(run.prediction.lon, expected_run.prediction.lon)
