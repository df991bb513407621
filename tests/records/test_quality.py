"""The checks of gauge readings, on small series and on the records."""

import numpy as np
import pandas as pd
import pytest
from msgspec import structs

from core.arrays import DAY, HOUR
from core.io.gauges.site_records import load_records
from core.paths import ROOT
from core.records.quality.dates import find_misdated_times
from core.records.quality.limits import GaugeLimits
from core.records.quality.screening import mask_invalid_records, screen_readings
from core.records.site import GaugeSource
from core.reservoir.description import read_description
from core.reservoir.gauge_records import load_reservoir_records
from core.workspace.screening import build_gauge_limits

START = np.datetime64("2026-08-06T00:00:00")
NAN = np.nan


@pytest.fixture(scope="module")
def limits(shihmen):
    return build_gauge_limits(shihmen)


@pytest.fixture
def screen(limits):
    """A function that screens the given columns, which are `step_h` hours apart."""

    def screen_columns(step_h=1, confirmed=(), **columns):
        table = pd.DataFrame(columns, dtype=float)
        times = START + np.arange(len(table)) * step_h * HOUR
        return screen_readings(table.set_axis(times), limits, times[-1], confirmed=confirmed)

    return screen_columns


def list_rejected(screening):
    return [(flag.column, flag.value, flag.check) for flag in screening.flags if flag.is_rejected]


def list_suspects(screening):
    return [(flag.column, flag.value, flag.check) for flag in screening.flags if not flag.is_rejected]


def compute_levels_m(limits, inflow_cms, release_cms, start_m=240.27):
    storages = limits.pool.to_storage(start_m) + np.cumsum(np.subtract(inflow_cms, release_cms))
    return [round(limits.pool.to_level_m(storage), 2) for storage in storages]


@pytest.mark.parametrize(
    ("inflow_cms", "expected"),
    [
        ([700, 837, 302, 745, 800], [(302, "spike")]),
        ([1400, 1600, 1760, 0], [(0, "dropout")]),
        ([1400, 1600, 1760, *[0] * 12], [(0, "dropout")] * 12),
        ([700, 800, 900, 9000], [(9000, "rate")]),
        ([9000, 700, 800, 900, 1000], [(9000, "spike")]),
        ([700, 800, 800, 800, 800], [(800, "flat")] * 3),
        ([30_000], [(30_000, "range")]),
        ([30, 30, 30, 30, 30, 30], []),
        ([600, 1100, 1600, 2900, 4300, 5600, 5100, 4300, 3000, 2050], []),
    ],
)
def test_screen_readings_checks_inflow_alone(screen, inflow_cms, expected):
    assert list_rejected(screen(inflow_cms=inflow_cms)) == [("inflow_cms", *item) for item in expected]


def test_sharp_rise_counts_if_level_or_rain_confirms_it(screen, limits):
    inflow_cms, release_cms = [40, 45, 50, 1500], [100] * 4
    level_m = compute_levels_m(limits, inflow_cms, release_cms)
    assert list_rejected(screen(inflow_cms=inflow_cms)) == [("inflow_cms", 1500, "rate")]
    assert not screen(inflow_cms=inflow_cms, release_cms=release_cms, level_m=level_m).flags
    assert not list_rejected(screen(inflow_cms=inflow_cms, rain_mm=[5, 20, 45, 60]))


def test_unconfirmed_rise_counts_once_it_persists(screen):
    screening = screen(inflow_cms=[40, 45, 50, 1500, 1600, 1700, 1750])
    assert screening.accepted["inflow_cms"].tolist() == [40, 45, 50, 1700, 1750]


def test_balance_estimates_missing_inflow_and_moved_gates(screen, limits):
    inflow_cms, release_cms = [500, 700, 1000, 1400], [300, 300, 300, 800]
    level_m = compute_levels_m(limits, inflow_cms, release_cms)
    without_inflow = screen(release_cms=release_cms, level_m=level_m)
    assert without_inflow.estimates["inflow_cms"].tolist() == pytest.approx(inflow_cms[1:], abs=25)
    without_release = screen(inflow_cms=inflow_cms, release_cms=[300, NAN, NAN, NAN], level_m=level_m)
    assert without_release.estimates["release_cms"].tolist() == [300, 300, pytest.approx(800, abs=25)]
    assert list(without_release.stopped_gauges) == []  # A single reading is not an hourly series.


def test_balance_allows_instantaneous_flows_and_rounded_levels(screen, limits):
    inflow_cms = np.array([500, 600, 800, 1100, 1500, 1900, 2200, 2300])
    mean_cms = np.append(500, (inflow_cms[1:] + inflow_cms[:-1]) / 2)
    level_m = np.round(compute_levels_m(limits, mean_cms, 900), 1)
    assert not screen(inflow_cms=inflow_cms, release_cms=[900] * 8, level_m=level_m).flags


@pytest.mark.parametrize("step_h", [3, 6])
def test_balance_checks_readings_typed_every_few_hours(screen, limits, step_h):
    inflow_cms = np.geomspace(100, 1500, 19).round()
    hourly = {"inflow_cms": inflow_cms, "release_cms": np.full(19, 300.0)}
    hourly["level_m"] = np.array(compute_levels_m(limits, inflow_cms, 300))

    def screen_with_last(column, change):
        columns = {name: values[::step_h].copy() for name, values in hourly.items()}
        columns[column][-1] += change
        return screen(step_h, **columns)

    assert not screen_with_last("level_m", 0).flags
    assert [column for column, *_ in list_rejected(screen_with_last("level_m", -10))] == ["level_m"]
    assert screen_with_last("inflow_cms", 4500).flags


@pytest.mark.parametrize("seed", range(20))
def test_screening_accounts_for_every_value_of_arbitrary_table(limits, seed):
    rng = np.random.default_rng(seed)
    choices = {"rain_mm": [0, 3, 40, 900], "level_m": [0, 204.3, 240.27, 240.3, 249]}
    choices |= dict.fromkeys(("inflow_cms", "release_cms"), (0, 40, 700, 5000, 1e9))
    times = START + np.sort(rng.choice(60, rng.integers(0, 40), replace=False)) * HOUR
    table = pd.DataFrame(
        {name: rng.choice([*values, NAN], len(times)) for name, values in choices.items()}, times
    )
    now = START + rng.integers(-5, 70) * HOUR
    screening = screen_readings(table, limits if seed % 4 else GaugeLimits(limits.site), now)
    assert screening.accepted.count().sum() + len(list_rejected(screening)) == table.loc[:now].count().sum()
    assert not (screening.values < 0).any(axis=None)
    assert all(flag.value == table.at[flag.time, flag.column] for flag in screening.flags)


def test_balance_rejects_stuck_level(screen, limits):
    inflow_cms, release_cms = [900, 1100, 1300, 1500, 1600], [300] * 5
    level_m = compute_levels_m(limits, inflow_cms, release_cms)
    screening = screen(
        inflow_cms=inflow_cms, release_cms=release_cms, level_m=[*level_m[:3], *level_m[2:3] * 2]
    )
    assert list_rejected(screening) == [("level_m", level_m[2], "flat")] * 2


def test_gate_move_at_reading_time_is_suspect_but_zero_is_rejected(screen, limits):
    inflow_cms = [200, 210, 220]
    level_m = compute_levels_m(limits, inflow_cms, 500)
    moved = screen(inflow_cms=inflow_cms, release_cms=[500, 500, 100], level_m=level_m)
    assert (list_rejected(moved), list_suspects(moved)) == ([], [("release_cms", 100, "balance")])
    dropped = screen(inflow_cms=inflow_cms, release_cms=[500, 500, 0], level_m=level_m)
    assert dropped.values["release_cms"].tolist() == [500] * 3


@pytest.mark.parametrize(
    ("level_m", "expected_m"),
    [
        ([240.11, 240.2, 204.27], [204.27]),
        ([240.11, 240.2, 204.27, 204.31, 240.52], [204.27, 204.31]),
        ([240.11, 24.02, 412.99], [24.02, 412.99]),
        ([240.11, 242.6, 244.9, 243.1], []),
    ],
)
def test_screen_readings_checks_levels_typed_every_six_hours(screen, level_m, expected_m):
    assert [value for _, value, _ in list_rejected(screen(step_h=6, level_m=level_m))] == expected_m


def test_later_levels_overrule_wrong_first_one(screen):
    assert list_rejected(screen(level_m=[224.27, 242.31, 242.42, 242.52])) == [("level_m", 224.27, "spike")]


def test_zero_inflow_is_rejected_only_in_rain_or_after_high_flow(screen):
    assert not screen(inflow_cms=[40, 0], rain_mm=[0, 0]).flags
    assert list_rejected(screen(inflow_cms=[40, 0], rain_mm=[4, 5])) == [("inflow_cms", 0, "dropout")]


def test_first_level_is_rejected_if_nearly_empty_and_unsupported(screen):
    for level_m in ([204.27], [204.27, 240.31]):
        assert list_rejected(screen(level_m=level_m)) == [("level_m", 204.27, "unverified")]
    assert not screen(level_m=[240.27]).flags
    assert not screen(level_m=[204.28, 204.27]).flags


def test_confirmed_reading_is_used_and_anchors_later_ones(screen):
    screening = screen(inflow_cms=[40, 45, 50, 1500, 1600], confirmed=[(START + 3 * HOUR, "inflow_cms")])
    assert not screening.flags


@pytest.mark.parametrize(
    ("rain_mm", "rejected", "suspects"),
    [
        ([9, 12, 14, 140], [(140, "spike")], []),
        ([9, 12, 14, 45], [], [(45, "spike")]),
        ([9, 12, 14, 0, 0, 15, 17, 18, 16], [(0, "dropout")] * 2, []),
        ([9, 12, 24, 2], [], [(2, "rate")]),
        ([1, 2, 4, 6.5, 6.5, 6.5], [], [(6.5, "flat")] * 2),
        ([4] * 6 + [9] * 6, [], []),  # six-hour totals
        ([9, 5, 2, 0.4, 0, 0, 0], [], []),
    ],
)
def test_screen_readings_checks_rain_alone(screen, rain_mm, rejected, suspects):
    screening = screen(rain_mm=rain_mm)
    assert list_rejected(screening) == [("rain_mm", *item) for item in rejected]
    assert list_suspects(screening) == [("rain_mm", *item) for item in suspects]


def test_cloudburst_counts_once_inflow_responds(screen):
    assert list_rejected(screen(rain_mm=[1, 2, 60], inflow_cms=[40, 45, 300])) == [("rain_mm", 60, "spike")]
    assert not list_rejected(screen(rain_mm=[1, 2, 60, 8], inflow_cms=[40, 45, 300, 1500]))


def test_rise_with_no_rain_first_makes_inflow_suspect_and_then_rejects_rain(screen):
    inflow_cms = [30, 31, 33, 36, 60, 120, 220, 330, 480]
    assert list_suspects(screen(rain_mm=[0] * 7, inflow_cms=inflow_cms[:7])) == [
        ("inflow_cms", 220, "dry_rise")
    ]
    assert list_rejected(screen(rain_mm=[0] * 9, inflow_cms=inflow_cms)) == [("rain_mm", 0, "dry_rise")] * 9


def test_screen_readings_ignores_rows_after_now(limits):
    table = pd.DataFrame({"inflow_cms": [500.0, 1000, 400]}, START + np.arange(3) * HOUR)
    assert not screen_readings(table, limits, START + HOUR).flags
    assert list_rejected(screen_readings(table, limits, START + 2 * HOUR)) == [("inflow_cms", 1000, "spike")]


@pytest.mark.parametrize(
    ("hours", "reached_h", "expected_hours"),
    [
        ([0, 1, 2, 3, 100], 3, [100]),
        ([0, 1, 2, 3, 52, 100], 3, [100, 52]),
        ([0, 1, 2, 3, 15], 3, [15]),
        ([0, 1, 2, 3, 15], 12, []),  # A newer bulletin shows that time has passed.
        ([0, 1, 2, 3, 40, 41], 3, []),  # The feed has resumed.
        ([0, 6, 12, 24], 12, []),
        ([0, 1, 3, *range(4, 25), 26], 24, [26]),  # The row of hour 2 is dated a day late.
        ([-92, 0, 1, 2, 3], 3, [-92]),  # The row of hour 4 is dated four days early.
        ([-90, 0, 1, 2, 3], 3, []),
        ([48], 0, [48]),
    ],
)
def test_find_misdated_times(hours, reached_h, expected_hours):
    misdated_times = find_misdated_times(START + np.array(hours) * HOUR, START + reached_h * HOUR)
    assert misdated_times == [START + hour * HOUR for hour in expected_hours]


def test_limits_allow_zengwen_in_morakot(limits):
    zengwen = GaugeLimits(structs.replace(limits.site, area_km2=481, flood_peak_cms=None))
    daily = pd.DataFrame(
        {"inflow_cms": [900, 6910, 4000, 900_000], "release_cms": NAN}, START + np.arange(4) * DAY
    )
    assert mask_invalid_records(daily, zengwen)["inflow_cms"].tolist() == [False, False, False, True]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "expected_count"), [("shihmen", 24), ("feitsui", 18)])
def test_no_rain_fed_peak_in_records_is_flagged(records, shihmen, limits, name, expected_count):
    """Each peak is screened as the newest reading, and again six hours later."""
    if name == "shihmen":
        newer = [
            GaugeSource(f"shihmen-2023-2024/{role}-*.txt", {role: "VALUE"}) for role in ("inflow", "rain")
        ]
        if not (records / "shihmen-2023-2024").is_dir():
            pytest.skip("needs Shihmen's records of 2023 and 2024")
        hourly = load_reservoir_records(shihmen).hourly.combine_first(
            load_records(structs.replace(limits.site, gauges=tuple(newer)), [records]).hourly
        )
    else:
        if not (records / "feitsui").is_dir():
            pytest.skip("needs Feitsui's records")
        limits = GaugeLimits(read_description(ROOT / "docs" / "feitsui.toml").site)
        hourly = load_records(limits.site, [records]).hourly
    inflow_cms, rain_mm = (hourly[column].asfreq("h") for column in ("inflow_cms", "rain_mm"))
    is_peak = (inflow_cms >= limits.site.flood_cms) & (inflow_cms == inflow_cms.rolling(97, 1, True).max())
    peak_times = inflow_cms.index[is_peak & (rain_mm.rolling(12, 1).sum() >= 20)].to_numpy()
    peak_times = peak_times[np.diff(peak_times, prepend=START - 10_000 * DAY) > DAY]
    assert len(peak_times) == expected_count
    for time in peak_times:
        for now in (time, time + 6 * HOUR):
            flags = screen_readings(hourly.loc[now - 2 * DAY : now], limits, now).flags
            assert (time, "inflow_cms") not in [flag.key for flag in flags]
