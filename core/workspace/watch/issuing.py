"""Issue a watch's forecasts when its inputs change, and list them."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from ... import __version__
from ...digest import compute_digest
from ...errors import InputError
from ...language import WARNING, Message
from ...times import floor_to_hour
from ..building import build_scenario
from ..log.entries import InputDigests, IssuedForecast, LogEntry, Reference, build_entry, build_forecast_entry
from ..scenario import Scenario
from ..workspace import Workspace
from .assessment import ScenarioBuilder
from .attribution import RAIN_PARAMETERS, attribute_changes

HISTORY_COLUMNS = (
    *("issue_time", "peak_cms", "peak_time", "peak_low_cms", "peak_high_cms", "threshold_cms", "chance"),
    *("rain_total_mm", "level_m", "advised_release_cms", "made_late", "version"),
)
_DIGEST_LENGTH = 16
_NOT_ISSUED = Message("No forecast could be made for {time}. {reason}", "not_issued", WARNING)


def issue_forecasts(
    workspace: Workspace, build: ScenarioBuilder = build_scenario
) -> tuple[list[IssuedForecast], list[Message]]:
    """Issue a forecast for each bulletin time that has none, and one for now if an input has changed.

    A forecast is never recomputed. One that is dated after now was based on a misdated input, and is
    retracted. `build` makes the scenario for now.

    Returns:
        The new forecasts, and a message for each that could not be made.
    """
    storm, now, reservoir_key = workspace.log.storm, workspace.log.now, workspace.reservoir_key
    _retract_forecasts_after(workspace, now)
    if storm is None or now is None:
        return [], []
    history = workspace.log.get_forecast_entries(reservoir_key)
    issued_times = {entry.time for entry in history}
    newest_issue_time, now = max(issued_times, default=None), floor_to_hour(now)
    bulletin_times = {floor_to_hour(bulletin.issue_time) for bulletin in storm.bulletins}
    missing_times = sorted(time for time in bulletin_times - issued_times if storm.time[0] <= time < now)
    snapshot = replace(workspace)  # Its log stays resolved while forecasts are appended to `workspace`.
    issued, messages = [], []
    for at in (*missing_times, None):
        time = now if at is None else at
        candidates = (entry for entry in reversed(history) if entry.is_available(time))
        previous = max(candidates, key=lambda entry: entry.time, default=None)
        is_late = bool(newest_issue_time is not None and time < newest_issue_time)
        try:
            scenario = build(snapshot) if at is None else build_scenario(snapshot, at)
            forecast = _build_forecast(snapshot, scenario, previous, is_late)
        except InputError as error:
            messages.append(_NOT_ISSUED.with_values(time=time, reason=error.message))
            continue
        if forecast is not None:
            history.append(workspace.append(build_forecast_entry(forecast, reservoir_key)))
            issued.append(forecast)
    return issued, messages


def select_watch_history(
    workspace: Workspace, scenario: Scenario
) -> tuple[list[IssuedForecast], list[LogEntry]]:
    """Return the forecasts and remarks up to the time of `scenario`.

    The forecasts are omitted if the peak or the plan of `scenario` differs from the last, as in a trial.
    """
    log, reservoir_key = workspace.log, workspace.reservoir_key
    forecasts, remarks = log.get_forecasts(reservoir_key), log.get_remarks(reservoir_key)
    if not forecasts:
        return [], remarks
    forecasts = [forecast for forecast in forecasts if forecast.at <= scenario.now]
    is_issued = forecasts and (forecasts[-1].peak_cms, forecasts[-1].release_cms) == (
        round(scenario.inflow().peak_cms, 2),
        _build_plan_fields(scenario).get("release_cms", []),
    )
    return forecasts if is_issued else [], [remark for remark in remarks if remark.is_available(scenario.at)]


def build_history_table(forecasts: Iterable[IssuedForecast]) -> pd.DataFrame:
    """Return a row for each forecast, with `HISTORY_COLUMNS`."""
    rows = [
        (
            forecast.at,
            forecast.peak_cms,
            np.datetime64(forecast.peak_time),
            *(forecast.peak_range_cms or (None, None)),
            forecast.threshold_cms,
            forecast.exceedance_probability,
            forecast.rain_total_mm,
            forecast.level_m,
            next(iter(forecast.release_cms), None),
            forecast.is_late,
            forecast.input_digests.version,
        )
        for forecast in forecasts
    ]
    return pd.DataFrame(rows, columns=HISTORY_COLUMNS)


def _retract_forecasts_after(workspace: Workspace, now: np.datetime64 | None) -> None:
    for entry in workspace.log.select("forecast"):
        if now is None or entry.time > now:
            workspace.append(build_entry("retraction", Reference(entry.id)))


def _build_forecast(
    workspace: Workspace, scenario: Scenario, previous: LogEntry | None, is_late: bool
) -> IssuedForecast | None:
    """Return the forecast of `scenario`; `None` if it is for now and has the inputs of `previous`."""
    at, settings = scenario.at, workspace.get_raw_settings(scenario.at)
    readings = _select_readings(scenario.measurements, workspace.log.now if at is None else at)
    digests = _compute_input_digests(scenario, settings, readings)
    if at is None and previous is not None and previous.get_payload(IssuedForecast).input_digests == digests:
        return None
    inflow = scenario.inflow()
    table, threshold_cms = inflow.table(), scenario.thresholds_cms[0]
    low_cms, high_cms = map(float, inflow.peak_range_cms.round(2))
    probability = inflow.compute_exceedance_probability(threshold_cms) if inflow.has_band else None
    forecast = IssuedForecast(
        time=str(scenario.now),
        input_digests=digests,
        settings=settings,
        newest_reading=None if readings is None else readings.index[-1].isoformat(),
        is_late=is_late,
        causes={},
        peak_cms=round(inflow.peak_cms, 2),
        peak_time=str(inflow.peak_time),
        peak_range_cms=(low_cms, high_cms) if inflow.has_band else None,
        threshold_cms=float(threshold_cms),
        exceedance_probability=probability,
        rain_total_mm=round(inflow.rain_total_mm, 1),
        closest_km=round(inflow.forcing_track.approach.distance_km, 1),
        closest_time=str(inflow.forcing_track.approach.time),
        first_hour=str(inflow.time[0]),
        **{column: table[column].tolist() for column in ("inflow_cms", "low_cms", "high_cms")},
        **_build_plan_fields(scenario),
    )
    if previous is None:
        return forecast
    causes, order_causes = attribute_changes(workspace, scenario, forecast, previous)
    return structs.replace(forecast, causes=causes, order_causes=order_causes)


def _select_readings(readings: pd.DataFrame | None, end: np.datetime64 | None) -> pd.DataFrame | None:
    """Return the rows up to `end`, without empty columns; `None` if there is no such row."""
    if readings is None or (rows := readings.loc[:end]).empty:
        return None
    return rows.dropna(axis=1, how="all")


def _build_plan_fields(scenario: Scenario) -> dict[str, Any]:
    """Return the plan's fields of `IssuedForecast`; none if there is no level or planning fails."""
    if scenario.has_level:
        with suppress(InputError):
            release_cms = scenario.release().outcome.release_cms.round(2).tolist()
            return {"level_m": scenario.operation.level_m, "release_cms": release_cms}
    return {}


def _compute_input_digests(
    scenario: Scenario, settings: dict[str, str], readings: pd.DataFrame | None
) -> InputDigests:
    rain = scenario.hydrologic_inputs.rain_forecast
    rain_settings = {name: text for name, text in settings.items() if name in RAIN_PARAMETERS}
    return InputDigests(
        track=scenario.available_track.fingerprint,
        rain=_hash_values(sorted(rain_settings.items()), None if rain is None else rain.to_csv()),
        gauges=_hash_values(None if readings is None else readings.to_csv()),
        settings=_hash_values(sorted(settings.items() - rain_settings.items())),
        version=__version__,
    )


def _hash_values(*values: object) -> str:
    return compute_digest(repr(values).encode(), _DIGEST_LENGTH)
