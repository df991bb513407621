"""Attribute the change between two issued forecasts to the inputs that changed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...errors import InputError
from ...reservoir.rule import DECISION_INTERVAL_H
from ..building import build_scenario
from ..log.entries import InputDigests, IssuedForecast, LogEntry
from ..scenario import Scenario
from ..settings import SETTINGS
from ..workspace import Workspace

_RAIN_FIELDS = ("rain_mm", "rain_high_mm", "rain_basis", "rain_blocks")
RAIN_PARAMETERS = tuple(SETTINGS[name].parameter for name in _RAIN_FIELDS)
_CAUSE_ORDER = ("gauges", "rain", "settings", "track", "version")

Causes = dict[str, float]


def compute_order_cms(release_cms: Sequence[float]) -> float | None:
    """Return the mean release up to the next decision, or `None` if there is no plan."""
    return float(np.mean(release_cms[:DECISION_INTERVAL_H])) if len(release_cms) else None


def attribute_changes(
    workspace: Workspace, scenario: Scenario, forecast: IssuedForecast, previous_entry: LogEntry
) -> tuple[Causes, Causes]:
    """Return the parts of the change in the peak, and in the order, since `previous_entry`, in m³/s.

    The changed inputs are reverted one after another in `_CAUSE_ORDER`, at the issue time of `forecast`.
    The last cause takes the remainder, so the parts sum to the change. For the order, the last cause is the
    later issue time, if it is later.
    """
    previous = previous_entry.get_payload(IssuedForecast)
    peak_names = _list_changed_inputs(forecast.input_digests, previous.input_digests)
    order_cms, previous_order_cms = map(compute_order_cms, (forecast.release_cms, previous.release_cms))
    order_names = []
    if order_cms is not None and previous_order_cms is not None:
        order_names = peak_names if forecast.time == previous.time else [*peak_names, "time"]

    # The last cause needs no scenario: reverting it gives the previous forecast.
    reverted = list(_revert_inputs(workspace, scenario, previous_entry, (order_names or peak_names)[:-1]))
    peaks_cms = [_compute_peak_cms(step) for step in reverted[: len(peak_names) - 1]]
    orders_cms = [_compute_step_order_cms(step) for step in reverted] if order_names else []
    return (
        _split_change(peak_names, [forecast.peak_cms, *peaks_cms, previous.peak_cms]),
        _split_change(order_names, [order_cms, *orders_cms, previous_order_cms]),
    )


def _list_changed_inputs(digests: InputDigests, previous_digests: InputDigests) -> list[str]:
    return [name for name in _CAUSE_ORDER if getattr(digests, name) != getattr(previous_digests, name)]


def _revert_inputs(
    workspace: Workspace, scenario: Scenario, previous_entry: LogEntry, names: Sequence[str]
) -> Iterator[Scenario | None]:
    """Yield `scenario` with each of `names` cumulatively reverted, or `None` where that is invalid."""
    if not names:
        return
    previous = previous_entry.get_payload(IssuedForecast)
    try:
        earlier = build_scenario(
            replace(workspace, log=workspace.log.truncate(previous_entry.id)), previous.at
        )
    except InputError:
        yield from [None] * len(names)
        return
    readings = None if earlier.readings is None else earlier.readings.loc[: previous.at]
    rain_mm = None if earlier.rain_entry is None else earlier.rain_entry.get_rain_table()
    other_names = [
        name for name, setting in SETTINGS.items() if setting.scope != "view" and name not in _RAIN_FIELDS
    ]
    earlier_fields: dict[str, dict[str, Any]] = {
        "gauges": {
            "readings": None if previous.newest_reading is None else readings,
            "confirmed_readings": earlier.confirmed_readings,
        },
        "rain": {name: getattr(earlier, name) for name in _RAIN_FIELDS}
        | {"rain_entries": (), "rain_forecast": rain_mm},
        "settings": {name: getattr(earlier, name) for name in other_names},
        "track": {"storm": earlier.available_track},
        "version": {},
    }
    for name in names:
        try:
            scenario = scenario.but(at=scenario.now, **earlier_fields[name])
        except InputError:
            yield None
        else:
            yield scenario


def _compute_peak_cms(scenario: Scenario | None) -> float | None:
    try:
        return None if scenario is None else scenario.inflow().peak_cms
    except InputError:
        return None


def _compute_step_order_cms(scenario: Scenario | None) -> float | None:
    if scenario is None or not scenario.has_level:
        return None
    try:
        return compute_order_cms(scenario.release().outcome.release_cms.tolist())
    except InputError:
        return None


def _split_change(names: Sequence[str], values: Sequence[float | None]) -> Causes:
    """Return the difference between consecutive `values` for each of `names`.

    `values` run from the new to the old, one more than `names`. A `None` repeats the value before it.
    """
    causes, current = {}, values[0] or 0.0
    for name, value in zip(names, values[1:], strict=False):
        reverted = current if value is None else value
        causes[name], current = round(current - reverted, 2), reverted
    return causes
