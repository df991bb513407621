"""The inflow forecast: its entry point and its result type."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..arrays import Bools, Floats, Times
from ..language import Message
from ..times import format_iso_minute
from .ensemble import Ensemble, simulate_ensemble
from .event import find_rain_event
from .forcing_track import ForcingTrack
from .forecast_warnings import iter_warnings
from .inputs import HourlyInputs, HydrologicInputs, build_hourly_inputs
from .model import InflowModel

DEFAULT_MEMBER_COUNT = 200
BAND_PERCENTILES = (10, 90)


@dataclass(frozen=True, eq=False, repr=False)
class InflowForecast:
    """An inflow forecast, as hourly means at the UTC hour-ending times in `time`.

    `forcing_track` and `inputs` are the data that it used, and `messages` are its notices and warnings.
    Member 0 of `ensemble` is the central forecast. The published method has a single member, and so no band.
    Every 10-90% range is widened where needed to include the central forecast. The peak and the volume
    describe the whole flood, past hours included; probabilities and durations cover only `is_future`.
    """

    method: str
    forcing_track: ForcingTrack
    time: Times
    inputs: HourlyInputs
    ensemble: Ensemble
    messages: tuple[Message, ...]
    seed: int

    def __repr__(self) -> str:
        peak = f"peak {self.peak_cms:,.0f} m³/s at {format_iso_minute(self.peak_time)}Z"
        return f"<InflowForecast {self.forcing_track.track.label}: {peak}>"

    @property
    def inflow_cms(self) -> Floats:
        """The central forecast in m³/s, of shape (hours,)."""
        return np.asarray(self.ensemble.inflow_cms[0])

    @property
    def is_future(self) -> Bools:
        """A mask of the hours that end after the decision time, `forcing_track.now`."""
        return np.asarray(self.time > self.forcing_track.now)

    @property
    def inflow_kinds(self) -> NDArray[np.str_]:
        """The source of each hour's inflow: "measured", "estimated" from other gauges, or "predicted"."""
        given_kinds = np.where(self.inputs.is_inflow_estimated, "estimated", "measured")
        return np.where(np.isnan(self.inputs.measured_cms), "predicted", given_kinds)

    @property
    def has_band(self) -> bool:
        """Whether the ensemble has more than one member."""
        return len(self.ensemble.inflow_cms) > 1

    @property
    def band_cms(self) -> tuple[Floats, Floats]:
        """The members' 10th and 90th percentiles in each hour, in m³/s; NaN for a single member."""
        if not self.has_band:
            return np.full(len(self.time), np.nan), np.full(len(self.time), np.nan)
        low, high = _compute_band(self.ensemble.inflow_cms)
        return low, high

    @property
    def rain_total_mm(self) -> float:
        """The catchment rain total of the central forecast, in mm."""
        return float(self.ensemble.rain_total_mm[0])

    @property
    def rain_source(self) -> Literal["rain_forecast", "estimated", "stated"]:
        """The source of the rain amount: a stated total, else the user's rain forecast, else the rain map."""
        if self.inputs.stated_total is not None:
            return "stated"
        return "rain_forecast" if np.isfinite(self.inputs.forecast_rain_mm).any() else "estimated"

    @property
    def peak_cms(self) -> float:
        """The highest hourly mean inflow of the central forecast, in m³/s."""
        return float(self.inflow_cms.max())

    @property
    def peak_time(self) -> np.datetime64:
        """The end of the hour in which the central forecast peaks, in UTC."""
        return np.datetime64(self.time[self.inflow_cms.argmax()])

    @property
    def future_peak_cms(self) -> float:
        """The highest hourly mean inflow of the central forecast from now on, in m³/s."""
        return float(self.inflow_cms[self.is_future].max())

    @property
    def future_peak_range_cms(self) -> Floats:
        """The 10th and 90th percentiles of the members' highest inflows from now on."""
        return _compute_band(self._member_future_peaks_cms)

    @property
    def has_peak_passed(self) -> bool:
        """Whether the central forecast stays below its peak from now on."""
        return self.future_peak_cms < self.peak_cms

    @property
    def volume_m3(self) -> float:
        """The inflow volume of the central forecast over all of `time`, base flow included."""
        return float(self.inflow_cms.sum() * 3600)

    @property
    def rain_range_mm(self) -> Floats:
        """The 10th and 90th percentiles of the members' rain totals."""
        return _compute_band(self.ensemble.rain_total_mm)

    @property
    def peak_range_cms(self) -> Floats:
        """The 10th and 90th percentiles of the members' peak inflows."""
        return _compute_band(self.ensemble.inflow_cms.max(axis=1))

    @property
    def peak_time_range(self) -> Times:
        """The 10th and 90th percentiles of the members' peak times, rounded to the hour."""
        hour_indices = _compute_band(self.ensemble.inflow_cms.argmax(axis=1).astype(float))
        return np.take(self.time, np.rint(hour_indices).astype(int))

    @property
    def _member_future_peaks_cms(self) -> Floats:
        return np.asarray(self.ensemble.inflow_cms[:, self.is_future].max(axis=1))

    def count_hours_above(self, threshold_cms: float) -> int:
        """Count the hours from now on in which the central forecast exceeds `threshold_cms`."""
        return int((self.inflow_cms[self.is_future] > threshold_cms).sum())

    def count_past_hours_above(self, threshold_cms: float) -> int:
        """Count the hours up to now in which the measured or estimated inflow exceeded `threshold_cms`."""
        return int((self.inflow_cms[~self.is_future] > threshold_cms).sum())

    def compute_exceedance_probability(self, threshold_cms: float) -> float:
        """Return the fraction of members, from 0 to 1, that exceed `threshold_cms` in an hour from now on."""
        return float((self._member_future_peaks_cms > threshold_cms).mean())

    def table(self) -> pd.DataFrame:
        """Return the forecast as a DataFrame with one row per hour, as the `inflow` command prints it.

        The columns are `time` (UTC, hour ending); `inflow_cms` (the central forecast); `low_cms` and
        `high_cms` (the 10-90% band, NaN for a single member); `rain_mm` (the central catchment rain); and
        `kind` (see `inflow_kinds`). Values are rounded to two decimals.
        """
        low, high = self.band_cms
        values = {
            "inflow_cms": self.inflow_cms,
            "low_cms": low,
            "high_cms": high,
            "rain_mm": self.ensemble.rain_mm[0],
        }
        table = pd.DataFrame(values, index=pd.Index(self.time, name="time"))
        return table.round(2).assign(kind=self.inflow_kinds).reset_index()


def forecast_inflow(
    model: InflowModel,
    forcing_track: ForcingTrack,
    hydrologic_inputs: HydrologicInputs,
    member_count: int = DEFAULT_MEMBER_COUNT,
    seed: int = 0,
) -> InflowForecast:
    """Forecast the inflow by the default method: mapped rain, routed through the storage function.

    Uses the fit of `model` that excludes the storm's season. Member 0 is the central forecast, and depends on
    neither `member_count` nor `seed`. Raises `InputError` if no hour of the rain forecast in
    `hydrologic_inputs` is within 12 days of the closest approach.
    """
    fit = model.select_fit(forcing_track.track)
    event = find_rain_event(fit, model.site, forcing_track)
    inputs = build_hourly_inputs(event, forcing_track, hydrologic_inputs)
    ensemble = simulate_ensemble(fit, model.site, forcing_track, inputs, member_count, seed)
    messages = (
        *forcing_track.messages,
        *inputs.messages,
        *iter_warnings(model, forcing_track, inputs, ensemble),
    )
    return InflowForecast("default", forcing_track, inputs.time, inputs, ensemble, messages, seed)


def _compute_band(by_member: Floats) -> Floats:
    """Return the `BAND_PERCENTILES` of `by_member` along axis 0, widened to include member 0."""
    low, high = np.percentile(by_member, BAND_PERCENTILES, axis=0)
    return np.array([np.minimum(low, by_member[0]), np.maximum(high, by_member[0])])
