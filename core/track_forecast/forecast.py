"""The track forecast result, and the default forecast by the bundled networks without fine-tuning."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
import pandas as pd

from ..arrays import HOUR, Floats, Times, compute_hours_between
from ..language import WARNING, Message
from ..tracks.track import Bulletin, Track
from .cases import LEAD_H, ForecastCases, Prediction, build_cases, build_latest_case
from .model import TrackModel, load_bundled_model
from .network import is_in_basin

SHORT_HISTORY_H = 12
MAX_TROPICAL_LAT = 40


@dataclass(frozen=True, repr=False)
class TrackForecast:
    """A track forecast. `track` holds only the forecast fixes; the last fix of `history` is the issue time.

    `method` is "official" for agencies' bulletins, "guidance" for those of external models, and otherwise
    names one of our methods. `bulletins` are the sources of the first two. `members` are all current
    ensemble runs, at the times of `track`, and `source_members` are those that the sources themselves issued.
    """

    history: Track
    track: Track
    method: str
    messages: tuple[Message, ...] = ()
    members: tuple[Track, ...] = ()
    bulletins: tuple[Bulletin, ...] = ()
    source_members: tuple[Track, ...] = ()

    def __repr__(self) -> str:
        return f"<TrackForecast {self.history.label}: {self.method}, to {self.lead_h[-1]:.0f} h>"

    @property
    def issue_time(self) -> np.datetime64:
        """The time of the last observed fix, in UTC."""
        return np.datetime64(self.history.time[-1])

    @property
    def lead_h(self) -> Floats:
        """The hours from `issue_time` to each forecast fix."""
        return compute_hours_between(self.issue_time, self.track.time)

    @property
    def path(self) -> Track:
        """The last observed fix, with a radius of zero, followed by the forecast fixes."""
        origin = replace(self.history.take(slice(-1, None)), radius70_km=np.zeros(1))
        return replace(origin.concat_fixes(self.track), source=self.track.source)

    def table(self) -> pd.DataFrame:
        """Return the table of the `forecast` command, with a row per forecast fix.

        The columns are `storm_id`, `issue_time` (UTC), `lead_h`, `lat` and `lon` (degrees north and east),
        `radius70_km` and `pressure_hpa`. The last two are NaN if the method does not predict them.
        """
        track = self.track
        row = Prediction(track.lat[None], track.lon[None], track.pressure_hpa[None], track.radius70_km[None])
        return _build_table([track.storm_id], self.history.time[-1:], self.lead_h, row)


def forecast_track(history: Track) -> TrackForecast:
    """Forecast 6 to 120 h after the last fix, with the bundled model trained without the storm's season.

    Raises `InputError` if `history` has only one fix.
    """
    prediction = load_bundled_model(history.season).predict(build_latest_case(history))
    return build_track_forecast(history, prediction, "default")


def build_track_forecast(history: Track, prediction: Prediction, method: str) -> TrackForecast:
    """Convert the first case of `prediction` to a forecast that continues `history`."""
    track = Track.from_arrays(
        history.storm_id,
        history.time[-1] + LEAD_H[: prediction.lead_count] * HOUR,
        prediction.lat[0],
        prediction.lon[0],
        pressure_hpa=prediction.pressure_hpa[0],
        radius70_km=prediction.radius70_km[0],
        is_forecast=np.ones(prediction.lead_count),
        name=history.name,
        name_zh=history.name_zh,
        number=history.number,
        source="TyphoonFlow forecast",
    )
    return TrackForecast(history, track, method, _collect_warnings(history))


def build_hindcast_table(
    histories: Sequence[Track],
    predict: Callable[[TrackModel, ForecastCases], Prediction] = TrackModel.predict,
) -> pd.DataFrame:
    """Tabulate a forecast from every fix except the first of `histories`, each using no later fix."""
    tables = []
    for season, group in groupby(histories, lambda track: track.season):
        tracks = list(group)
        cases = build_cases(tracks)
        storm_ids = np.array([track.storm_id for track in tracks], dtype=object)[cases.storm_index]
        prediction = predict(load_bundled_model(season), cases)
        tables.append(_build_table(list(storm_ids), cases.time, LEAD_H.astype(float), prediction))
    return pd.concat(tables, ignore_index=True)


def _build_table(
    storm_ids: list[str], issue_times: Times, lead_h: Floats, prediction: Prediction
) -> pd.DataFrame:
    lead_count = len(lead_h)
    return pd.DataFrame(
        {
            "storm_id": pd.Series(storm_ids).repeat(lead_count).array,
            "issue_time": issue_times.repeat(lead_count),
            "lead_h": pd.to_numeric(np.tile(lead_h, len(storm_ids)), downcast="integer"),
            "lat": prediction.lat.ravel().round(3),
            "lon": prediction.lon.ravel().round(3),
            "radius70_km": prediction.radius70_km.ravel().round(1),
            "pressure_hpa": prediction.pressure_hpa.ravel().round(1),
        }
    )


def _collect_warnings(history: Track) -> tuple[Message, ...]:
    case = build_latest_case(history)
    span_h, gap_h = compute_hours_between(history.time[[0, -2]], history.time[-1])
    messages = []
    if span_h < SHORT_HISTORY_H:
        messages.append(
            Message(
                "Only {hours:.2g} h of the track is known, so its heading and speed are uncertain.",
                "short_history",
                WARNING,
                hours=span_h,
            )
        )
    if gap_h > SHORT_HISTORY_H:
        messages.append(
            Message(
                "The last two fixes are {hours:.0f} h apart, so the present motion is uncertain.",
                "fixes_far_apart",
                WARNING,
                hours=gap_h,
            )
        )
    if np.isnan(case.past_hpa[0, -1]):
        messages.append(
            Message(
                "The track has no pressure or wind, so the forecast pressure is only a typical one.",
                "typical_pressure",
                WARNING,
            )
        )
    if abs(history.lat[-1]) > MAX_TROPICAL_LAT:
        messages.append(
            Message(
                "The storm has left the tropics and may not last five days; this forecast is uncertain.",
                "left_the_tropics",
                WARNING,
            )
        )
    if not is_in_basin(case)[0]:
        messages.append(
            Message(
                "The storm is outside the western North Pacific, where the forecast was fitted and tested.",
                "outside_the_basin",
                WARNING,
            )
        )
    return tuple(messages)
