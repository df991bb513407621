"""Closed-loop hindcasts of the release plan, replanned at intervals from the data available at the time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from ..arrays import DAY, HOUR, Floats
from ..errors import InputError
from ..records.passages import NEARBY_DISTANCE_KM, TOTALS_MASK, Passage, build_passage
from ..records.site import Records
from ..reservoir.flood_run import FloodRun, build_dam
from ..reservoir.plan import NEGLIGIBLE_M3, SHORTAGE_TOLERANCE_M, plan_release
from ..reservoir.reservoir import Reservoir
from ..threads import limit_blas_threads
from ..tracks.track import Track
from ..workspace.scenario import Scenario
from .parallel import map_parallel
from .score_rows import Row, Score

REPLAN_INTERVAL_H = 2
SCORED_PEAK_FACTOR = 1.5  # times the site's flood threshold
LARGE_FLOOD_FACTOR = 2  # times the safe release
MIN_RELEASE_HOUR_COUNT = 24


@dataclass(frozen=True, eq=False)
class PastStorm:
    """The 96 hours from `start`, which is 48 h before the closest approach. `gauges` starts a day earlier."""

    track: Track
    kind: Literal["flood", "no-flood"]
    start: np.datetime64
    gauges: pd.DataFrame
    inflow_cms: Floats
    operator_release_cms: Floats
    start_level_m: float
    end_level_m: float


def list_past_storms(reservoir: Reservoir, records: Records) -> list[PastStorm]:
    """Return the floods with hourly releases and daily levels, and those years' nearby no-flood storms."""
    site, storms = reservoir.model.site, []
    release_times = records.hourly["release_cms"].dropna().index
    for record in reservoir.model.recorded.values():
        if record.overshadowed or record.closest_time.astype(object).year not in release_times.year:
            continue
        passage = build_passage(record.track, site, records)
        hours = passage.time[TOTALS_MASK]
        start, operator_release = hours[0] - HOUR, records.hourly["release_cms"].reindex(hours)
        levels = [_get_previous_day_level_m(records, time) for time in (start, hours[-1])]
        if record.flood:
            is_case = (
                record.hourly
                and passage.peak[0] > SCORED_PEAK_FACTOR * site.flood_cms
                and operator_release.count() >= MIN_RELEASE_HOUR_COUNT
            )
        else:
            is_case = record.closest_km <= NEARBY_DISTANCE_KM and passage.has_inflow
        if is_case and np.isfinite(levels).all():
            gauges = records.hourly[["inflow_cms", "rain_mm"]].reindex(passage.time)
            kind: Literal["flood", "no-flood"] = "flood" if record.flood else "no-flood"
            inflow_cms = fill_inflow_gaps_cms(passage)[TOTALS_MASK]
            storms.append(
                PastStorm(record.track, kind, start, gauges, inflow_cms, operator_release.to_numpy(), *levels)
            )
    return storms


def fill_inflow_gaps_cms(passage: Passage) -> Floats:
    """Return the hourly inflow of `passage`, with interior gaps interpolated linearly.

    Outside the measured hours, it is the lesser of the daily mean and the nearest hourly value.
    """
    daily = np.full(len(passage.time), np.nan)
    for hours, mean in passage.inflow_days:
        daily[hours] = mean
    hourly = pd.Series(passage.inflow_cms)
    edge_values = np.fmin(hourly.ffill().bfill(), pd.Series(daily).interpolate(limit_direction="both"))
    return np.asarray(hourly.interpolate(limit_area="inside").fillna(pd.Series(edge_values)))


def simulate_plan(reservoir: Reservoir, storm: PastStorm, interval_h: int) -> tuple[FloodRun, int]:
    """Follow the plan through `storm`, replanning every `interval_h` hours.

    Returns the run, and the number of decisions with no plan, for which the gates are closed.
    """
    dam = build_dam(reservoir)
    run, unplanned_count = FloodRun(dam, storm.start_level_m, storm.inflow_cms), 0
    while not run.is_finished:
        now = storm.start + run.elapsed_h * HOUR
        try:
            scenario = Scenario(
                storm.track, at=now, mode="forecast", reservoir=reservoir, readings=storm.gauges[:now]
            )
            with limit_blas_threads():
                plan = plan_release(dam.base_curve, dam.limits, scenario.inflow(), run.operation)
        except InputError:  # the storm has not formed yet, or has long dissipated
            run, unplanned_count = run.append_releases(np.zeros(interval_h)), unplanned_count + 1
        else:
            for release_cms in plan.outcome.release_cms[:interval_h]:
                run = run.ramp_towards(release_cms)
    return run, unplanned_count


def score_release_plans(
    reservoir: Reservoir, storms: list[PastStorm], interval_h: int = REPLAN_INTERVAL_H
) -> list[Score]:
    """Return summary scores, then those of each storm as the case "flood/NAME" or "no-flood/NAME"."""
    runs = map_parallel(simulate_plan, [(reservoir, storm, interval_h) for storm in storms])
    rows = pd.DataFrame(
        [row for storm, run in zip(storms, runs, strict=True) for row in _iter_storm_rows(storm, *run)]
    )
    scores = list(_iter_summary_scores(rows, build_dam(reservoir).limits.safe_release_cms))
    by_storm = rows.assign(case=rows["kind"] + "/" + rows["storm"]).drop(columns=["kind", "storm"])
    stacked_scores = by_storm.set_index(["method", "case"]).stack().dropna()
    return scores + [(*keys, value) for keys, value in stacked_scores.items()]


def _get_previous_day_level_m(records: Records, time: np.datetime64) -> float:
    """Return the level of the last day that had ended by `time`, or NaN."""
    levels = records.daily["level_m"].loc[time - 2 * DAY + HOUR : time - DAY]
    return float(levels.iloc[-1]) if len(levels) else np.nan


def _iter_storm_rows(storm: PastStorm, run: FloodRun, unplanned_count: int) -> Iterator[Row]:
    metadata = {
        "kind": storm.kind,
        "storm": storm.track.label,
        "peak_inflow_cms": storm.inflow_cms.max(),
        "start_level_m": storm.start_level_m,
    }
    if storm.kind == "no-flood":
        loss_metrics = {"end_level_m": run.level_m[-1], "water_lost_m3": run.water_lost_m3}
        yield metadata | loss_metrics | {"method": "default", "unplanned_decisions": unplanned_count}
        return
    target_level_m = min(storm.start_level_m, storm.end_level_m)

    def score_run(run: FloodRun) -> dict[str, float]:
        return {
            "peak_release_cms": run.outflow_cms.max(),
            "forced_spill_m3": run.spill_m3 if run.spill_m3 > NEGLIGIBLE_M3 else 0,
            "fastest_rise_cms": np.diff(run.outflow_cms).max(),
            "lowest_level_m": run.level_m.min(),
            "end_level_m": run.level_m[-1],
            "end_margin_m": run.level_m[-1] - target_level_m,
        }

    yield metadata | score_run(run) | {"method": "default", "unplanned_decisions": unplanned_count}
    yield metadata | {
        "method": "operators",
        "peak_release_cms": np.nanmax(storm.operator_release_cms),
        "fastest_rise_cms": np.nanmax(np.diff(storm.operator_release_cms)),
        "end_level_m": storm.end_level_m,
    }
    yield metadata | score_run(run.rerun_with_foresight()) | {"method": "foresight"}


def _iter_summary_scores(rows: pd.DataFrame, safe_cms: float) -> Iterator[Score]:
    floods = rows[rows["kind"] == "flood"]
    cases = {
        "large-floods": floods[floods["peak_inflow_cms"] >= LARGE_FLOOD_FACTOR * safe_cms],
        "floods": floods,
    }
    for case, case_rows in cases.items():
        for method, runs in case_rows.groupby("method", sort=False):
            summary = {
                "floods": len(runs),
                "mean_peak_inflow_cms": runs["peak_inflow_cms"].mean(),
                "mean_peak_release_cms": runs["peak_release_cms"].mean(),
                "fastest_rise_cms": runs["fastest_rise_cms"].max(),
            }
            if method != "operators":  # their records do not identify forced spill
                summary |= {
                    "forced_spill_m3": runs["forced_spill_m3"].sum(),
                    "least_end_margin_m": runs["end_margin_m"].min(),
                    "floods_ending_low": (runs["end_margin_m"] < -SHORTAGE_TOLERANCE_M).sum(),
                }
            yield from ((str(method), case, metric, float(value)) for metric, value in summary.items())
    if len(no_flood_rows := rows[rows["kind"] == "no-flood"]):
        ends_low = no_flood_rows["end_level_m"] < no_flood_rows["start_level_m"] - SHORTAGE_TOLERANCE_M
        summary = {
            "storms": len(no_flood_rows),
            "storms_ending_low": ends_low.sum(),
            "mean_water_lost_m3": no_flood_rows["water_lost_m3"].mean(),
            "most_water_lost_m3": no_flood_rows["water_lost_m3"].max(),
        }
        yield from (("default", "no-flood", metric, float(value)) for metric, value in summary.items())
