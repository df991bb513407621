"""For random scenarios, the pages, the commands, Python, the briefing, the workbook and a link agree."""

import html
import io

import numpy as np
import pandas as pd
import pytest

import core as tf
from core.arrays import HOUR
from core.cli.main import main
from core.reporting.text.release import format_current_order
from core.times import TAIWAN_DISPLAY_ZONE
from core.tracks.approach import find_closest_approach
from core.workspace.inflow_methods import INFLOW_METHODS
from tests.pages.support import get_page_text, get_scenario

STORMS = ["Trami 2013", "Megi 2016", "Krathon 2024", "Nari 2001", "Lekima 2019", "Soudelor 2015"]
# Field name: (URL parameter, lower bound, upper bound of the random value).
NUMERIC_SETTINGS = {
    "rain_mm": ("rain", 150, 700),
    "inflow_now_cms": ("inflow_now", 20, 500),
    "release_now_cms": ("release_now", 0, 300),
    "floor_m": ("floor", 237, 241),
    "end_level_m": ("end_level", 242, 244.5),
    "safe_release_cms": ("safe_release", 700, 1500),
    "ramp_cms_per_h": ("ramp", 300, 900),
    "share": ("share", 0.55, 0.95),
}


def sample_scenario_settings(seed):
    rng, storm = np.random.default_rng(seed), STORMS[seed % len(STORMS)]
    track = tf.storm(storm)
    at = max(find_closest_approach(track, 24.645, 121.337).time - rng.integers(5, 60) * HOUR, track.time[2])
    settings = {
        "at": str(at),
        "mode": ["forecast", "replay"][rng.integers(2)],
        "method": "default" if seed % 3 else INFLOW_METHODS[rng.integers(1, len(INFLOW_METHODS))],
        "seed": int(rng.integers(1, 999)),
        "level_m": round(rng.uniform(241.5, 244.9), 2),
    }
    numeric_settings = {
        name: round(rng.uniform(low, high), 2)
        for name, (_, low, high) in NUMERIC_SETTINGS.items()
        if rng.random() < 0.7
    }
    return storm, settings | numeric_settings


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_all_interfaces_give_identical_results(seed, open_page, cli, capsys):
    storm, settings = sample_scenario_settings(seed)
    scenario = tf.Scenario(tf.storm(storm), **settings)
    inflow, plan = scenario.inflow().table(), scenario.release().table()
    peak = f"{scenario.inflow().peak_cms:,.0f} m³/s"
    order = format_current_order(scenario.release(), TAIWAN_DISPLAY_ZONE)

    options = [
        argument
        for name, value in settings.items()
        for argument in (f"--{name.replace('_', '-')}", str(value))
    ]
    cli_table = cli("release", storm, *options)
    assert cli_table[["inflow_cms", "release_cms", "level_m"]].equals(
        plan[["inflow_cms", "release_cms", "level_m"]]
    )
    assert main(["briefing", storm, *options]) == 0
    briefing = html.unescape(capsys.readouterr().out)
    assert peak in briefing and order in briefing
    sheets = pd.read_excel(io.BytesIO(tf.workbook(scenario)), sheet_name=None, engine="openpyxl")
    assert sheets["Predicted inflow"]["inflow_cms"].tolist() == inflow["inflow_cms"].tolist()
    assert sheets["Release plan"]["release_cms"].tolist() == plan["release_cms"].tolist()

    url_parameters = {name: parameter for name, (parameter, *_) in NUMERIC_SETTINGS.items()}
    url_parameters |= {"seed": "ensemble_seed", "level_m": "level"}
    query_params = {url_parameters.get(name, name): str(value) for name, value in settings.items()}
    inflow_page = open_page("inflow", storm=storm, **{"rain": "track"} | query_params)
    assert peak in get_page_text(inflow_page.main, ["markdown"])
    link = {
        name: values[0] if isinstance(values, list) else values
        for name, values in inflow_page.query_params.items()
    }
    expected_texts = {"reservoir": [order], "report": [peak], "overview": [peak, order], "compare": []}
    for name, texts in expected_texts.items():
        page = open_page(name, **link)
        assert all(text in get_page_text(page.main, ["markdown"]) for text in texts)
        assert get_scenario(page).release().table().equals(plan)
