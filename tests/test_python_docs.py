import re
import subprocess
import sys

import pytest

import core as tf
from core.paths import ROOT

SIDE_EFFECT_CHECK_SCRIPT = """
import sys, numpy, threadpoolctl
blas_pools = threadpoolctl.ThreadpoolController().select(user_api="blas")

def get_process_state():
    thread_counts = [pool["num_threads"] for pool in blas_pools.info()]
    assert thread_counts
    return list(sys.path), thread_counts, numpy.random.get_state()[1].tolist()

threadpoolctl.threadpool_limits(2)
initial_state = get_process_state()
import core as tf
tf.Scenario(tf.storm("Megi 2016")).inflow()
assert get_process_state() == initial_state
"""


@pytest.mark.slow
def test_documented_examples_run(monkeypatch, tmp_path):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.DOTALL)
    monkeypatch.setitem(sys.modules, "typhoonflow", tf)
    monkeypatch.chdir(tmp_path)
    exec("\n".join(examples), {})
    assert (tmp_path / "results.xlsx").exists()


def test_public_names_and_scenario_fields_are_documented():
    documentation = (ROOT / "docs/python.md").read_text("utf-8")
    fields = set(tf.Scenario.__dataclass_fields__) - {"storm", "rain_entries", "input_messages"}
    assert [name for name in (*tf.__all__, *fields) if not re.search(rf"[`.]{name}\b", documentation)] == []


def test_public_object_reprs_are_short():
    scenario = tf.Scenario(tf.storm("Megi 2016"), at="2016-09-26")
    results = scenario.analogs(), scenario.forecast(), scenario.inflow(), scenario.release()
    instances = (
        scenario,
        scenario.storm,
        scenario.archive,
        scenario.reservoir,
        *results,
        tf.chart(scenario, "inflow"),
    )
    assert max(len(repr(instance)) for instance in instances) < 100


@pytest.mark.slow
def test_api_preserves_sys_path_thread_count_and_random_state():
    subprocess.run([sys.executable, "-c", SIDE_EFFECT_CHECK_SCRIPT], cwd=ROOT, check=True)
