"""Stateful test: results depend only on the active inputs, not on the history of edits.

The rules enter, correct and retract inputs, start trials, open links and restart the store. The model holds
only the values that should be active. The expected `Scenario` is built from them directly, with no log.
"""

import io
from collections import defaultdict
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import core as tf
from core.arrays import DAY
from core.workspace.log.recording import retract_entry
from core.workspace.log.setting_inputs import add_settings
from core.workspace.settings import SETTINGS
from pages.common.state import link, session, store, storms, watch
from tests.pages.support import BrowserTab, add_watch_file, upload_gauge_file, upload_track_file
from tests.workspace.inputs import (
    LAST_FIX,
    TRACK_FILE,
    build_hourly_csv,
    build_rain_csv,
    save_second_reservoir,
)

MEGI_ID, MEGI_NOW = "2016265N10150", np.datetime64("2016-09-26T06:00:00")
VALID_VALUES = {
    "level_m": (241.0, 244.0),
    "notice_h": (2.0, 6.0),
    "rain_mm": (200.0, 700.0),
    "floor_m": (238.0, 240.5),
    "rain_forecast": (3, 18),  # mm/h
    "readings": (242.0, 243.0),  # the level, m
}
INPUTS = st.sampled_from([(name, value) for name, values in VALID_VALUES.items() for value in values])
MISTYPED_VALUES = {"level_m": 200.0, "notice_h": 48.0, "rain_mm": 1.0, "rain_forecast": 1, "readings": 231.0}
load_storm = cache(tf.storm)


class InputStateMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.tab, self.links = BrowserTab(), []
        self.tab.call(upload_track_file, "testa.csv", TRACK_FILE.read_bytes())
        self.workspace_ids = {"upload": self.tab.state.workspace_id, "archive": MEGI_ID}
        self.tab.call(session.select_storm, MEGI_ID)
        self.tab.call(session.update_settings, at=MEGI_NOW, mode="forecast")
        self.tab.call(add_watch_file, "testa.csv", TRACK_FILE.read_bytes())
        self.workspace_ids["watch"] = self.tab.state.workspace_id
        self.storm, self.selected_reservoir = "watch", "shihmen"
        self.inputs = defaultdict(dict)  # by (storm, reservoir)
        self.limits = defaultdict(dict)  # by reservoir

    @property
    def reservoir(self):
        return "shihmen" if self.storm == "watch" else self.selected_reservoir

    @property
    def now(self):
        return MEGI_NOW if self.storm == "archive" else LAST_FIX

    def enter_input(self, name, value, is_trial=False):
        """Enter a value as a user would, and return the id of its entry."""
        is_recorded = self.storm == "watch" and not is_trial
        if name in SETTINGS and is_recorded:
            self.edit_workspace(
                lambda workspace: add_settings(workspace, {SETTINGS[name].parameter: str(value)})
            )
        elif name in SETTINGS:
            self.tab.call(session.update_settings, **{name: value})
        elif is_recorded:
            self.tab.call(add_watch_file, f"{value}.csv", build_gauge_file(name, value, self.now))
        else:
            self.tab.call(upload_gauge_file, name, f"{value}.csv", build_gauge_file(name, value, self.now))
        return self.tab.state.workspace.log.inputs[-1].id if self.tab.state.workspace.log.inputs else None

    def edit_workspace(self, change):
        def apply_change():
            with (watch.edit_watch if self.storm == "watch" else session.edit_inputs)() as workspace:
                change(workspace)

        self.tab.call(apply_change)

    def update_model(self, name, value):
        is_shared = name == "floor_m" and self.storm != "watch"
        inputs = self.limits[self.reservoir] if is_shared else self.inputs[self.storm, self.reservoir]
        inputs.update(apply_input(inputs, name, value))

    def build_expected(self, inputs=None):
        fields = dict(self.inputs[self.storm, self.reservoir] if inputs is None else inputs)
        fields |= {} if self.storm == "watch" else self.limits[self.reservoir]
        return build_expected_scenario(self.storm == "archive", self.now, self.reservoir, **fields)

    def assert_scenario_matches(self, expected, compares_plans=False):
        """Compare the tab's scenario with `expected`.

        The release plan is slow to compute and determined by the other fields, so it needs `compares_plans`.
        """
        actual = self.tab.state.scenario
        assert extract_input_values(actual) == extract_input_values(expected)
        assert extract_input_tables(actual) == extract_input_tables(expected)
        if compares_plans:
            pd.testing.assert_frame_equal(actual.release().table(), expected.release().table())

    @rule(named_value=INPUTS)
    def add_input(self, named_value):
        self.enter_input(*named_value)
        self.update_model(*named_value)

    @rule(name=st.sampled_from(list(MISTYPED_VALUES)), intervening_input=st.none() | INPUTS)
    def retract_mistyped_input(self, name, intervening_input):
        entry_id = self.enter_input(name, MISTYPED_VALUES[name])
        if intervening_input:
            self.add_input(intervening_input)
        self.edit_workspace(lambda workspace: retract_entry(workspace, entry_id))

    @rule(named_value=INPUTS)
    def correct_mistyped_input(self, named_value):
        self.enter_input(named_value[0], MISTYPED_VALUES.get(named_value[0], 199.0))
        self.add_input(named_value)

    @precondition(lambda self: self.storm == "watch")
    @rule(intervening_input=INPUTS.filter(lambda named_value: named_value[0] != "readings"))
    def retract_misdated_reading(self, intervening_input):
        self.tab.call(add_watch_file, "misdated.csv", build_hourly_csv(self.now + 2 * DAY, 1, level_m=242))
        entry_id = self.tab.state.workspace.log.inputs[-1].id
        self.add_input(intervening_input)
        self.edit_workspace(lambda workspace: retract_entry(workspace, entry_id))

    @precondition(lambda self: self.storm == "watch")
    @rule(named_value=INPUTS, is_saved=st.booleans())
    def run_trial(self, named_value, is_saved):
        recorded_entries = self.tab.call(watch.load_watch).log.entries
        self.enter_input(*named_value, is_trial=True)
        self.assert_scenario_matches(
            self.build_expected(apply_input(self.inputs["watch", "shihmen"], *named_value))
        )
        assert self.tab.call(watch.load_watch).log.entries == recorded_entries
        if self.tab.state.is_copy:
            self.tab.call(storms.save_copy if is_saved else storms.discard_copy)
            if is_saved:
                self.update_model(*named_value)
                if named_value[0] == "floor_m":  # A saved trial also sets the reservoir's limit.
                    self.limits["shihmen"].update([named_value])

    @precondition(lambda self: self.storm != "watch")
    @rule()
    def copy_link(self):
        self.links.append((self.tab.copy_link(), self.build_expected()))

    @precondition(lambda self: self.links)
    @rule(index=st.integers(0, 9), named_value=INPUTS)
    def open_link_in_another_tab(self, index, named_value):
        query_params, expected = self.links[index % len(self.links)]
        first_tab, self.tab = self.tab, BrowserTab(self.tab.owner)
        self.tab.call(link.open_link, query_params)
        self.assert_scenario_matches(expected)
        if self.tab.state.is_copy and named_value[0] in SETTINGS:
            self.enter_input(*named_value, is_trial=True)
        self.tab = first_tab
        self.tab.call(session.select_storm, self.workspace_ids[self.storm])

    @rule(storm=st.sampled_from(["archive", "upload", "watch"]))
    def switch_storm(self, storm):
        self.storm = storm
        self.tab.call(session.select_storm, self.workspace_ids[storm])

    @precondition(lambda self: self.storm != "watch")
    @rule(key=st.sampled_from(["shihmen", "twin"]))
    def switch_reservoir(self, key):
        self.selected_reservoir = key
        self.tab.call(session.select_reservoir, key)

    @rule()
    def restart_store(self):
        store._open_database(store.get_state_directory())[0].close()
        store._open_database.cache_clear()
        self.tab = BrowserTab(self.tab.owner)

    @invariant()
    def assert_matches_model(self):
        self.assert_scenario_matches(self.build_expected())

    def teardown(self):
        for storm, reservoir in list(self.inputs):
            self.switch_storm(storm)
            if storm != "watch":
                self.switch_reservoir(reservoir)
            self.assert_scenario_matches(self.build_expected(), compares_plans=True)


@cache
def build_gauge_file(name, value, now):
    """Return the CSV bytes of the input `name`, which is "rain_forecast" or "readings"."""
    if name == "rain_forecast":
        return build_rain_csv(value, now)
    return build_hourly_csv(now, 3, inflow_cms=np.array([80, 90, 100]) * (value - 230), level_m=value)


@cache
def build_expected_scenario(is_archive_storm, now, reservoir, **fields):
    """Build a `Scenario` directly from `fields`. It is cached, since most steps leave them unchanged."""
    for name in fields.keys() & {"rain_forecast", "readings"}:
        data = build_gauge_file(name, fields[name], now)
        fields[name] = pd.read_csv(io.BytesIO(data), index_col=0, parse_dates=True)
    track = load_storm(MEGI_ID if is_archive_storm else TRACK_FILE)
    return tf.Scenario(track, at=now, mode="forecast", reservoir=reservoir, **fields)


def extract_input_values(scenario):
    return scenario.now, scenario.limits, scenario.operation, scenario.hydrologic_inputs.rain_total_mm


def extract_input_tables(scenario):
    """Return the rain forecast and the inflow readings as lists.

    The level is compared through `Scenario.operation`, since a watch stores a typed level as a reading.
    """
    readings = scenario.readings
    tables = (
        scenario.hydrologic_inputs.rain_forecast,
        None if readings is None else readings.get("inflow_cms"),
    )
    return [None if table is None else (list(table.index), table.to_numpy().tolist()) for table in tables]


def apply_input(inputs, name, value):
    """Return `inputs` with `name` set to `value`. Readings of the same hour replace a typed level."""
    return inputs | {name: value} | ({"level_m": None} if name == "readings" else {})


@pytest.mark.slow
def test_scenario_matches_model_after_any_input_sequence(no_records):
    save_second_reservoir(no_records)
    run_state_machine_as_test(
        InputStateMachine,
        settings=settings(
            max_examples=8,
            stateful_step_count=25,
            derandomize=True,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
