"""What-if inputs: the forcing track and rain for a shifted, retimed or resized storm."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Times, compute_hours_between
from ..errors import InputError
from ..geo import apply_offset_km
from ..records.site import Site
from ..tracks.track import Track
from .event import build_forecast_times, find_rain_event
from .forcing_track import ForcingTrack, find_approach
from .forecast import InflowForecast
from .inputs import MAX_RAIN_TOTAL_MM, HydrologicInputs
from .model import InflowModel
from .parameters import TRACK_SHIFT_RAMP_H, WHAT_IF_RATIO_OFFSET_MM
from .rain.perturbed_storms import predict_perturbed_rain_mm

MIN_SPEED_FACTOR, MAX_SPEED_FACTOR = 0.2, 5  # the error message below states these values


@dataclass(frozen=True)
class WhatIf:
    """A northward shift of the track, and multipliers of the storm's speed, unmeasured rain and size."""

    north_km: float = 0
    speed_factor: float = 1
    rain_factor: float = 1
    size_factor: float = 1


def apply_what_if(
    change: WhatIf, model: InflowModel, base: InflowForecast, hydrologic_inputs: HydrologicInputs
) -> tuple[ForcingTrack, HydrologicInputs]:
    """Return the forcing track and hydrologic inputs of the forecast `base` after applying `change`.

    A stated total or rain forecast is scaled by the ratio of the changed to the original mapped rain, and
    then by `change.rain_factor`. Measured rain is unchanged. Raises `InputError` if `change.speed_factor` is
    outside 0.2 to 5.
    """
    forcing_track = _transform_forcing_track(base.forcing_track, model.site, change)
    hydrologic_inputs = replace(
        hydrologic_inputs, rain_factor=hydrologic_inputs.rain_factor * change.rain_factor
    )
    if base.rain_source == "estimated":
        return forcing_track, hydrologic_inputs
    ratio = _compute_mapped_rain_ratio(model, base, forcing_track)
    if hydrologic_inputs.rain_forecast is not None:
        hydrologic_inputs = replace(hydrologic_inputs, rain_forecast=hydrologic_inputs.rain_forecast * ratio)
    if base.inputs.stated_total is not None:
        is_measured_in_event = np.isfinite(base.inputs.measured_rain_mm) & base.inputs.in_event
        measured_mm = base.inputs.measured_rain_mm[is_measured_in_event].sum()
        total_mm = base.inputs.stated_total.catchment_mm + (base.rain_total_mm - measured_mm) * (ratio - 1)
        total_mm = float(np.clip(total_mm, 0, MAX_RAIN_TOTAL_MM))
        hydrologic_inputs = replace(
            hydrologic_inputs, rain_total_mm=total_mm, rain_high_mm=None, rain_basis="catchment"
        )
    return forcing_track, hydrologic_inputs


def _transform_forcing_track(forcing_track: ForcingTrack, site: Site, change: WhatIf) -> ForcingTrack:
    """Shift, retime and resize the track: only its forecast part if the passage is still ahead, else all."""
    if not MIN_SPEED_FACTOR <= change.speed_factor <= MAX_SPEED_FACTOR:
        raise InputError(
            "The speed factor must be between 0.2 and 5, not {value:g}.", value=change.speed_factor
        )
    pivot_time = (
        forcing_track.track.last_observed_time if forcing_track.is_uncertain else forcing_track.approach.time
    )

    def transform_track(track: Track) -> Track:
        after_h = compute_hours_between(pivot_time, track.time)
        shift_fraction = (
            np.clip(after_h / TRACK_SHIFT_RAMP_H, 0, 1) if forcing_track.is_uncertain else np.ones(len(track))
        )
        retimed = pivot_time + ((track.time - pivot_time) / change.speed_factor).astype("timedelta64[s]")
        lat, _ = apply_offset_km(track.lat, track.lon, 0, change.north_km * shift_fraction)
        return replace(track, time=np.where(shift_fraction > 0, retimed, track.time), lat=lat)

    track = transform_track(forcing_track.track)
    return replace(
        forcing_track,
        track=track,
        approach=find_approach(track, site, forcing_track.now),
        members=tuple(map(transform_track, forcing_track.members)),
        size_factor=forcing_track.size_factor * change.size_factor,
    )


def _compute_mapped_rain_ratio(model: InflowModel, base: InflowForecast, changed: ForcingTrack) -> float:
    """Return the ratio of the unmeasured mapped rain on the track `changed` to that on the track of `base`.

    `WHAT_IF_RATIO_OFFSET_MM` is added to both, so that two nearly dry tracks cannot give an extreme ratio.
    """
    measured_times = base.time[np.isfinite(base.inputs.measured_rain_mm)]
    changed_mm = _sum_unmeasured_rain_mm(model, changed, measured_times)
    base_mm = _sum_unmeasured_rain_mm(model, base.forcing_track, measured_times)
    return (changed_mm + WHAT_IF_RATIO_OFFSET_MM) / (base_mm + WHAT_IF_RATIO_OFFSET_MM)


def _sum_unmeasured_rain_mm(model: InflowModel, forcing_track: ForcingTrack, measured_times: Times) -> float:
    """Sum the central mapped rain over the event's hours, excluding `measured_times`."""
    fit = model.select_fit(forcing_track.track)
    event = find_rain_event(fit, model.site, forcing_track)
    times = build_forecast_times(event, forcing_track.now, measured_times)
    rain_mm = predict_perturbed_rain_mm(fit, model.site, forcing_track, times)[0]
    return float(rain_mm[event.contains(times) & ~np.isin(times, measured_times)].sum())
