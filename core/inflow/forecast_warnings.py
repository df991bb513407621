"""Warnings about the inputs and the validity range of an inflow forecast."""

from collections.abc import Iterator

import numpy as np

from ..arrays import HOUR
from ..language import WARNING, Message
from ..records.passages import OFFSETS_H
from ..tracks.approach import MAX_RAIN_DISTANCE_KM
from ..tracks.intensity import compute_size_km
from .ensemble import Ensemble
from .event import build_standard_event
from .forcing_track import ForcingTrack
from .inputs import HourlyInputs
from .model import InflowModel
from .parameters import MOUNTAIN_GAUGE_RATIO
from .rain.extremes import list_extrapolation_warnings

MAX_FORECAST_LEAD_H = 96  # approximately the longest verified lead time
RAIN_TOTAL_TOLERANCE_MM = 1
# Warn if more than this is predicted after the last hour of the user's rain forecast.
MAX_UNCOVERED_RAIN_MM = 10

DAILY_RECORDS_ONLY = Message(
    "This reservoir's records are mostly daily. They determine a flood's volume, but the size and time of "
    "its peak are only rough estimates.",
    "daily_records_only",
    WARNING,
)
_TOTAL_EXCEEDED = Message(
    "The hourly rain given leaves too little of the total of {stated_mm:,.0f} mm, so {total_mm:,.0f} mm "
    "is used.",
    "total_already_passed",
    WARNING,
)
_TOTAL_UNREACHABLE = Message(
    "The storm is unlikely to reach the total of {stated_mm:,.0f} mm in the remaining hours, so "
    "{total_mm:,.0f} mm is used.",
    "total_out_of_reach",
    WARNING,
)


def iter_warnings(
    model: InflowModel, forcing_track: ForcingTrack, inputs: HourlyInputs, ensemble: Ensemble
) -> Iterator[Message]:
    """Yield the messages for `ensemble`: long lead time, extrapolation, rain inputs and model limitations."""
    total_mm = float(ensemble.rain_total_mm[0])
    if is_too_early(forcing_track):
        yield Message(
            "It is too early to say: the closest approach is about {days:.0f} days away, so the track is "
            "very uncertain.",
            "too_early_to_say",
            WARNING,
            days=forcing_track.lead_h / 24,
        )
    if total_mm > model.max_rain_total_mm:
        yield Message(
            "A rain total of {total_mm:,.0f} mm exceeds the highest recorded total, {record_mm:,.0f} mm. "
            "The result is an extrapolation.",
            "rain_beyond_records",
            WARNING,
            total_mm=total_mm,
            record_mm=model.max_rain_total_mm,
        )
    yield from list_extrapolation_warnings(
        model.extremes,
        forcing_track.compute_state(forcing_track.approach.time + OFFSETS_H * HOUR, model.site),
    )
    yield from _iter_rain_total_warnings(forcing_track, inputs, total_mm)
    yield from _iter_rain_forecast_warnings(forcing_track, inputs, ensemble)
    yield from _iter_limitation_warnings(model, forcing_track, inputs, total_mm)


def is_too_early(forcing_track: ForcingTrack) -> bool:
    """Return whether the passage is still forecast and more than `MAX_FORECAST_LEAD_H` ahead."""
    return forcing_track.is_uncertain and forcing_track.lead_h > MAX_FORECAST_LEAD_H


def _iter_limitation_warnings(
    model: InflowModel, forcing_track: ForcingTrack, inputs: HourlyInputs, total_mm: float
) -> Iterator[Message]:
    """Yield warnings about a distant track, daily-only records and an unknown or unused storm size."""
    is_in_reach = forcing_track.approach.distance_km < MAX_RAIN_DISTANCE_KM
    if not is_in_reach and inputs.stated_total is not None and total_mm > 0:
        yield Message(
            "The storm stays too far away to time the rain, so it is spread around the closest approach.",
            "too_far_to_time_rain",
            WARNING,
        )
    elif is_in_reach and not len(model.grid.find_times_inside(forcing_track.track)):
        yield Message(
            "The track stays outside the gridded zone, which does not rule out a flood: a distant "
            "storm can feed the monsoon. Check an official rain forecast.",
            "outside_zone",
            WARNING,
        )
    if model.has_few_hourly_floods:
        yield DAILY_RECORDS_ONLY
    if not model.select_fit(forcing_track.track).uses_storm_size:
        yield Message(
            "This reservoir's model was fitted by an earlier release, so it ignores the storm's size. "
            "Fit it again to use the size.",
            "model_without_size",
            WARNING,
        )
    elif is_in_reach and inputs.stated_total is None and np.isnan(compute_size_km(forcing_track.track)).all():
        yield Message(
            "The track gives no gale radius, so a typical size is assumed and the band is wider.",
            "typical_size",
            WARNING,
        )


def _iter_rain_total_warnings(
    forcing_track: ForcingTrack, inputs: HourlyInputs, routed_mm: float
) -> Iterator[Message]:
    """Yield messages on the stated total: an extended event, a conversion, a mismatch with `routed_mm`."""
    if inputs.stated_total is None:
        return
    if inputs.event != build_standard_event(forcing_track):
        yield Message(
            "This rain lasts longer than usual, so the total is spread from {first} to {last}.",
            "long_event",
            WARNING,
            first=inputs.event.first - HOUR,
            last=inputs.event.last,
        )
    stated_mm = inputs.stated_total.catchment_mm
    if inputs.stated_total.is_at_wettest_gauge:
        yield Message(
            "The total is for the wettest mountain gauge. In Shihmen's records the catchment's mean "
            "is about {ratio:.0%} of that, which makes {total_mm:,.0f} mm.",
            "mountain_total",
            ratio=MOUNTAIN_GAUGE_RATIO,
            total_mm=stated_mm,
        )
    if inputs.rain_factor == 1 and abs(routed_mm - stated_mm) > RAIN_TOTAL_TOLERANCE_MM:
        mismatch = _TOTAL_EXCEEDED if routed_mm > stated_mm else _TOTAL_UNREACHABLE
        yield mismatch.with_values(stated_mm=stated_mm, total_mm=routed_mm)


def _iter_rain_forecast_warnings(
    forcing_track: ForcingTrack, inputs: HourlyInputs, ensemble: Ensemble
) -> Iterator[Message]:
    """Yield a warning if the user's rain forecast has expired, or ends before the predicted rain does."""
    covered_times = inputs.time[np.isfinite(inputs.forecast_rain_mm)]
    if not len(covered_times):
        return
    remaining_mm = float(
        ensemble.rain_mm[0, (inputs.time > covered_times[-1]) & np.isnan(inputs.measured_rain_mm)].sum()
    )
    if covered_times[-1] <= forcing_track.now and not forcing_track.is_replay:
        yield Message(
            "The rain forecast ended at {time}, so it does not cover future rain. Provide a newer one.",
            "rain_forecast_over",
            WARNING,
            time=covered_times[-1],
        )
    elif remaining_mm > MAX_UNCOVERED_RAIN_MM:
        yield Message(
            "The rain forecast ends at {time}, before the rain ends. Another {remaining_mm:,.0f} mm is "
            "predicted after that.",
            "rain_forecast_runs_out",
            WARNING,
            time=covered_times[-1],
            remaining_mm=remaining_mm,
        )
