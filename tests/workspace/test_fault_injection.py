"""One gauge fault in a flood changes the next releases little, or else a warning reports it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from core.arrays import DAY, HOUR
from core.records.site import MARKED_BAD_COLUMNS
from core.reservoir.flood_run import build_dam
from core.reservoir.gauge_records import load_reservoir_records
from core.tracks.track import Track
from core.workspace.scenario import Scenario

COLUMNS = ["rain_mm", "inflow_cms", "release_cms", "level_m"]
KINDS = ["spike", "dip", "dropout", "stuck", "stops", "misdated", "marked"]
MAX_RELATIVE_CHANGE = 0.15
MIN_CHANGE_CMS = 20  # two rounding steps of an order: 15% of a release near 0 is less than one step
WARNING_CODES = {"reading_flagged", "gauge_stopped"}
HOURS_BEFORE_PEAK, HOURS_AFTER_PEAK, HISTORY_H = 18, 6, 30


@dataclass(frozen=True)
class Flood:
    storm: Track
    readings: pd.DataFrame


@dataclass(frozen=True)
class Trial:
    description: str
    control_cms: float
    faulty_cms: float
    has_warning: bool

    @property
    def is_stable(self):
        return abs(self.faulty_cms - self.control_cms) <= max(
            MAX_RELATIVE_CHANGE * self.control_cms, MIN_CHANGE_CMS
        )


def add_level(flows, reservoir, max_level_m=244.5):
    """Add the level that balances `flows`, to 1 cm, such that it peaks at `max_level_m`."""
    curve = build_dam(reservoir).curve
    change_m3 = (flows["inflow_cms"] - flows["release_cms"]).cumsum() * 3600
    volume_m3 = change_m3 - change_m3.max() + curve.to_volume_m3(max_level_m)
    return flows.assign(level_m=curve.to_level_m(volume_m3).round(2))[COLUMNS]


def slice_around_peak(table):
    peak_time = table["inflow_cms"].idxmax()
    return table.loc[peak_time - (HOURS_BEFORE_PEAK + HISTORY_H) * HOUR : peak_time + HOURS_AFTER_PEAK * HOUR]


def simulate_flood(storm, reservoir, member):
    """Return a member of the replay of `storm`, with a release that follows the inflow three hours later."""
    forecast = Scenario(storm, rain_mm=550).inflow()
    table = pd.DataFrame(
        {
            "rain_mm": forecast.ensemble.rain_mm[member].round(1),
            "inflow_cms": forecast.ensemble.inflow_cms[member].round(),
        },
        pd.DatetimeIndex(forecast.time),
    )
    table["release_cms"] = (0.8 * table["inflow_cms"].shift(3).bfill()).clip(200).round(-2)
    return Flood(storm, add_level(slice_around_peak(table), reservoir))


def load_real_flood(storm, reservoir):
    """Return the measured rain, inflow and release. There is no hourly record of the level."""
    hourly = load_reservoir_records(reservoir).hourly.loc[storm.time[0] : storm.time[-1] + 2 * DAY]
    table = slice_around_peak(hourly[COLUMNS[:3]].asfreq("h")).interpolate().dropna()
    return Flood(storm, add_level(table, reservoir))


def inject_fault(readings, column, kind, rng):
    """Return `readings` with one fault. Half of the single-hour faults are in the newest row."""
    faulty, position = readings.copy(), readings.columns.get_loc(column)
    row = -1 if rng.random() < 0.5 else -int(rng.integers(2, 9))
    duration_h = int(rng.integers(1, 11))
    if kind in ("spike", "dip", "marked"):
        sign, value = -1 if kind == "dip" else 1, faulty.iat[row, position]
        slipped_m, factor = value + sign * rng.choice([0.5, 1, 3, 10, 36]), rng.choice([2, 3, 4, 10])
        faulty.iat[row, position] = slipped_m if column == "level_m" else value * float(factor) ** sign
    if kind == "marked":
        is_marked = faulty.index == faulty.index[row]
        faulty[MARKED_BAD_COLUMNS[column]] = faulty[column].where(is_marked)
        faulty[column] = faulty[column].mask(is_marked)
    elif kind in ("dropout", "stuck", "stops"):
        values = {"dropout": 0, "stuck": faulty.iat[-duration_h - 1, position], "stops": np.nan}
        faulty.iloc[-duration_h:, position] = values[kind]
    elif kind == "misdated":
        time = faulty.index[row]
        faulty = faulty.rename(index={time: time + rng.choice([-4, -2, 1, 2, 4]) * DAY})
    return faulty


def plan_next_hours(storm, readings):
    """Return the mean release of the next three hours, and the warnings about readings."""
    scenario = Scenario(storm, readings=readings, mode="forecast")
    messages = (*scenario.list_inflow_messages(), *scenario.list_release_messages())
    warnings = {str(message) for message in messages if message.code in WARNING_CODES}
    return float(scenario.release().outcome.release_cms[:3].mean()), warnings


def run_trials(flood, seed):
    """Yield a trial for each kind of fault in each column, all at one random hour of the flood."""
    rng = np.random.default_rng(seed)
    readings = flood.readings.iloc[: rng.integers(-HOURS_BEFORE_PEAK - HOURS_AFTER_PEAK, 0)].tail(HISTORY_H)
    now = readings.index.to_numpy()[-1]
    storm = flood.storm.get_snapshot(now)
    control_cms, control_warnings = plan_next_hours(storm, readings)
    for kind in KINDS:
        for column in COLUMNS[:1] if kind == "misdated" else COLUMNS:
            faulty = inject_fault(readings, column, kind, rng)
            faulty_cms, warnings = plan_next_hours(storm, faulty)
            description = f"{kind} in {column} at {now}: {faulty[column].tail(10).tolist()}"
            yield Trial(description, control_cms, faulty_cms, has_warning=bool(warnings - control_warnings))


def assert_trials_pass(trials):
    assert [trial for trial in trials if not (trial.is_stable or trial.has_warning)] == []
    # A warning alone is not enough: the estimates must restore most plans.
    assert np.mean([trial.is_stable for trial in trials]) >= 0.7


@pytest.mark.slow
@pytest.mark.parametrize(("name", "seed"), [("Herb 1996", 1), ("Krosa 2007", 2), ("Aere 2004", 3)])
def test_one_fault_in_simulated_flood_leaves_release_stable_or_is_reported(archive, shihmen, name, seed):
    flood = simulate_flood(archive.find(name), shihmen, member=seed)
    assert_trials_pass(list(run_trials(flood, seed)))


@pytest.mark.slow
@pytest.mark.usefixtures("records")
@pytest.mark.parametrize(("name", "seed"), [("Soudelor 2015", 4), ("Megi 2016", 5), ("Dujuan 2015", 6)])
def test_one_fault_in_real_flood_leaves_release_stable_or_is_reported(archive, shihmen, name, seed):
    assert_trials_pass(list(run_trials(load_real_flood(archive.find(name), shihmen), seed)))
