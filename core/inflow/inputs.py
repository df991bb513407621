"""The user's rain and inflow data, and its alignment to the forecast's hourly time axis."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from ..arrays import DAY, HOUR, Bools, Floats, Times, compute_hours_between
from ..errors import InputError
from ..language import WARNING, Message
from ..times import format_iso_minute
from .event import EVENT_MARGIN, RainEvent, build_forecast_times
from .forcing_track import ForcingTrack
from .rain.totals import StatedTotal

MAX_RAIN_TOTAL_MM = 5000
MAX_INFLOW_CMS = 100_000
MAX_RAIN_FORECAST_OFFSET = 12 * DAY  # from the closest approach; two messages below state this value
READING_LOOKBACK = 3 * DAY  # readings up to this age are used even if the event starts later
READING_COLUMNS = ["rain_mm", "inflow_cms"]

_RAIN_FORECAST_REPLACED = Message(
    "Hours of the rain forecast unused because their rain was measured: {hours:,}.", "rain_forecast_replaced"
)
_MOUNTAIN_BASIS_UNUSED = Message(
    "No rain total is given, so the choice of the wettest mountain gauge is unused.",
    "mountain_basis_unused",
    WARNING,
)


@dataclass(frozen=True, eq=False)
class HydrologicInputs:
    """Optional rain and inflow data for a forecast. A value out of range raises `InputError`.

    `rain_total_mm` is the catchment mean over the event, normally the 96 h around the closest approach. With
    `rain_high_mm`, it is the low end of a range. With `rain_basis="mountain"`, both refer to the wettest
    mountain gauge, as CWA quotes them. `rain_forecast` is in mm by UTC hour ending, with one column per
    ensemble member. `measured` has the columns `inflow_cms` and `rain_mm`, indexed in the same way.
    `rain_factor` multiplies all unmeasured rain, for a what-if. `estimated_inflow_times` are the hours of
    `measured` whose inflow is an estimate, which is used like a reading.
    """

    rain_total_mm: float | None = None
    rain_forecast: pd.DataFrame | None = None
    measured: pd.DataFrame | None = None
    inflow_now_cms: float | None = None
    rain_high_mm: float | None = None
    rain_basis: Literal["catchment", "mountain"] = "catchment"
    rain_factor: float = 1
    estimated_inflow_times: tuple[np.datetime64, ...] = ()

    def __post_init__(self) -> None:
        for total_mm in (self.rain_total_mm, self.rain_high_mm):
            if total_mm is not None and not 0 <= total_mm <= MAX_RAIN_TOTAL_MM:
                raise InputError(
                    "The rain total must be between 0 and {maximum:,} mm, not {value:g}.",
                    maximum=MAX_RAIN_TOTAL_MM,
                    value=total_mm,
                )
        if self.inflow_now_cms is not None and not 0 <= self.inflow_now_cms <= MAX_INFLOW_CMS:
            raise InputError(
                "The inflow now must be between 0 and {maximum:,} m³/s, not {value:g}.",
                maximum=MAX_INFLOW_CMS,
                value=self.inflow_now_cms,
            )
        if self.rain_high_mm is not None and (
            self.rain_total_mm is None or self.rain_total_mm > self.rain_high_mm
        ):
            raise InputError("A high rain total needs a low one that is not above it.")


@dataclass(frozen=True, eq=False)
class HourlyInputs:
    """The inputs in use, aligned to the hours of `time`, with NaN where there is no value.

    `forecast_rain_mm` is the mean of the rain forecast's members. `forecast_runs_mm` is (members, hours),
    with no rows unless there are several members. Both are NaN where rain was measured. `from_closest_h` is
    the time since the closest approach. `is_inflow_estimated` marks the estimates among `measured_cms`.
    """

    time: Times
    from_closest_h: Floats
    event: RainEvent
    stated_total: StatedTotal | None
    forecast_rain_mm: Floats
    forecast_runs_mm: Floats
    measured_rain_mm: Floats
    measured_cms: Floats
    is_inflow_estimated: Bools
    rain_factor: float
    messages: tuple[Message, ...]

    @property
    def in_event(self) -> Bools:
        """A mask of the hours that lie within `event`."""
        return self.event.contains(self.time)


def build_hourly_inputs(
    event: RainEvent, forcing_track: ForcingTrack, hydrologic_inputs: HydrologicInputs
) -> HourlyInputs:
    """Align `hydrologic_inputs` to the forecast's hours, with warnings about unused rain inputs.

    `event` is extended to include the wet hours of the rain forecast. Measured rain takes precedence over
    forecast rain, and measurements after `forcing_track.now` are ignored.
    """
    forecast, messages = _trim_rain_forecast(hydrologic_inputs.rain_forecast, forcing_track)
    event = event.extend_to(_get_index_times(forecast[forecast.sum(axis=1) > 0]))
    readings = _select_readings(hydrologic_inputs.measured, event, forcing_track.now)
    times = build_forecast_times(event, forcing_track.now, _get_index_times(readings))

    measured_rain_mm, measured_cms = readings.reindex(times).to_numpy(float, copy=True).T
    is_inflow_estimated = np.isin(times, np.array(hydrologic_inputs.estimated_inflow_times, "datetime64[s]"))
    if hydrologic_inputs.inflow_now_cms is not None:
        is_inflow_estimated[times == forcing_track.now] = False
        measured_cms[times == forcing_track.now] = hydrologic_inputs.inflow_now_cms

    forecast, is_rain_measured = forecast.reindex(times), np.isfinite(measured_rain_mm)
    if replaced_count := int(forecast[is_rain_measured].notna().any(axis=1).sum()):
        messages.append(_RAIN_FORECAST_REPLACED.with_values(hours=replaced_count))
    forecast_rain_mm, forecast_runs_mm = _split_rain_forecast(forecast, is_rain_measured)

    stated_total = _build_stated_total(hydrologic_inputs)
    if stated_total is None and hydrologic_inputs.rain_basis == "mountain":
        messages.append(_MOUNTAIN_BASIS_UNUSED)
    return HourlyInputs(
        time=times,
        from_closest_h=compute_hours_between(forcing_track.approach.time, times),
        event=event,
        stated_total=stated_total,
        forecast_rain_mm=forecast_rain_mm,
        forecast_runs_mm=forecast_runs_mm,
        measured_rain_mm=measured_rain_mm,
        measured_cms=measured_cms,
        is_inflow_estimated=is_inflow_estimated,
        rain_factor=hydrologic_inputs.rain_factor,
        messages=tuple(messages),
    )


def _select_readings(measured: pd.DataFrame | None, event: RainEvent, now: np.datetime64) -> pd.DataFrame:
    """Return the `READING_COLUMNS` of the rows of `measured` that have a value and are not after `now`.

    The rows start `EVENT_MARGIN` before `event`, or `READING_LOOKBACK` before `now` if that is earlier.
    """
    if measured is None:
        measured = pd.DataFrame(index=pd.DatetimeIndex([]))
    readings = measured.reindex(columns=READING_COLUMNS).dropna(how="all")
    times = _get_index_times(readings)
    earliest = min(event.first - HOUR - EVENT_MARGIN, now - READING_LOOKBACK)
    return readings[(times >= earliest) & (times <= now)]


def _split_rain_forecast(forecast: pd.DataFrame, is_measured: Bools) -> tuple[Floats, Floats]:
    """Return the mean (hours,) and the runs (members, hours) of `forecast`, both NaN where `is_measured`.

    The mean fills the missing hours of a run. A forecast with a single column has no runs.
    """
    mean_mm = np.where(is_measured, np.nan, forecast.mean(axis=1).to_numpy(float))
    runs_mm = forecast.to_numpy(float).T if forecast.shape[1] > 1 else np.empty((0, len(forecast)))
    return mean_mm, np.where(np.isnan(runs_mm) | np.isnan(mean_mm), mean_mm, runs_mm)


def _build_stated_total(inputs: HydrologicInputs) -> StatedTotal | None:
    if inputs.rain_total_mm is None:
        return None
    return StatedTotal(inputs.rain_total_mm, inputs.rain_high_mm, inputs.rain_basis == "mountain")


def _trim_rain_forecast(
    rain_forecast: pd.DataFrame | None, forcing_track: ForcingTrack
) -> tuple[pd.DataFrame, list[Message]]:
    """Drop the hours more than `MAX_RAIN_FORECAST_OFFSET` from the closest approach, with a warning.

    Raises `InputError` if no hour remains.
    """
    if rain_forecast is None:
        return pd.DataFrame(index=pd.DatetimeIndex([]), dtype=float), []
    forecast = rain_forecast.dropna(how="all")
    is_near = abs(_get_index_times(forecast) - forcing_track.approach.time) <= MAX_RAIN_FORECAST_OFFSET
    if not is_near.any():
        raise InputError(
            "The rain forecast must lie within 12 days of the closest approach, {time} UTC. Check its "
            "dates and the selected storm.",
            time=format_iso_minute(forcing_track.approach.time),
        )
    warning = Message(
        "Hours of the rain forecast unused because they are over 12 days from the closest "
        "approach: {hours:,}, with {rain_mm:,.0f} mm.",
        "rain_forecast_too_far",
        WARNING,
        hours=int((~is_near).sum()),
        rain_mm=float(forecast[~is_near].mean(axis=1).sum()),
    )
    return forecast[is_near], [] if is_near.all() else [warning]


def _get_index_times(table: pd.DataFrame) -> Times:
    return np.asarray(table.index.to_numpy().astype("datetime64[s]"))
