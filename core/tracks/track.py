"""`Track`, the sequence of one storm's fixes, and `Bulletin`, a track forecast as it was issued."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..arrays import HOUR, Bools, Floats, Ints, Times, compute_hours_between, get_year
from ..errors import InputError
from ..geo import unwrap_lon
from ..language import tr
from ..times import format_iso_minute, to_epoch_seconds
from .forecasters import ForecastClass, identify_forecaster

SYNOPTIC_INTERVAL_H = 6
OPTIONAL_FIELDS = ("pressure_hpa", "wind_ms", "grade", "radius70_km", "gale_radius_km")
FIX_FIELDS = ("time", "lat", "lon", "is_forecast", *OPTIONAL_FIELDS)


@dataclass(frozen=True, eq=False, repr=False)
class Track:
    """At least one fix, in strictly increasing UTC time, with longitudes 0-360 and NaN for missing values.

    An official forecast follows the observed fixes, marked by `is_forecast`, and counts as issued at the last
    observed one. `grade` is CMA's intensity grade. `number` is the international one, such as "1513".

    `gale_radius_km` is the mean radius of gale-force wind by the definition of `radius_agency`; agencies
    differ. `bulletins` are all the forecasts issued for the storm, oldest first. `ended_at` is the time of
    the last fix of a best track, which an agency publishes after the storm has ended.
    """

    storm_id: str
    time: Times
    lat: Floats
    lon: Floats
    pressure_hpa: Floats
    wind_ms: Floats
    grade: Floats
    is_forecast: Bools
    radius70_km: Floats
    gale_radius_km: Floats
    name: str = ""
    name_zh: str = ""
    number: str = ""
    wind_period_min: int | None = None
    source: str = ""
    radius_agency: str = ""
    bulletins: tuple["Bulletin", ...] = ()
    ended_at: np.datetime64 | None = None

    @classmethod
    def from_arrays(cls, storm_id: str, time: Any, lat: Any, lon: Any, **fields: Any) -> Self:
        """Build a track from array-likes. Omitted per-fix `fields` are NaN, and `is_forecast` is false."""
        count = len(time)
        for name in OPTIONAL_FIELDS:
            fields[name] = np.asarray(fields[name] if name in fields else np.full(count, np.nan), dtype=float)
        fields["is_forecast"] = np.asarray(fields.get("is_forecast", np.zeros(count)), dtype=bool)
        time = np.asarray(time, dtype="datetime64[s]")
        return cls(storm_id, time, np.asarray(lat, dtype=float), np.asarray(lon, dtype=float) % 360, **fields)

    def __repr__(self) -> str:
        return f"<Track {self.label}: {len(self)} fixes, {len(self.bulletins)} bulletins>"

    def __len__(self) -> int:
        return len(self.time)

    @property
    def season(self) -> int:
        """The year of the first fix."""
        return get_year(self.time[0])

    @property
    def label(self) -> str:
        """A display name such as "Soudelor 2015". It can contain uploaded text, so callers must escape it."""
        if self.name:
            return f"{self.name} {self.season}"
        return tr("Unnamed {season} ({id})", season=self.season, id=self.storm_id)

    @property
    def source_label(self) -> str:
        """`source`, which is stored in English, in the current language."""
        return tr(self.source)

    @property
    def caption(self) -> str:
        """The storm's searchable text. It is bilingual, and so independent of the current language.

        The year appears before and after the names, so that subsequence matching finds either order.
        """
        english = f"Typhoon {self.name}" if self.name != self.name_zh and self.name else ""
        chinese = f"{self.name_zh.removesuffix('颱風')}颱風" if self.name_zh else ""
        names = " ".join(filter(None, (english, chinese))) or f"Unnamed 未命名 ({self.storm_id})"
        start = self.time[0].astype("datetime64[D]")
        return " · ".join(filter(None, (f"{self.season} {names}", str(start), self.number)))

    @cached_property
    def fingerprint(self) -> str:
        """A digest of all content, for cache keys."""
        digest = hashlib.blake2b(digest_size=16)
        names = self.storm_id, self.name, self.name_zh, self.number, self.source, self.radius_agency
        digest.update(repr((*names, self.wind_period_min, self.ended_at)).encode())
        for field in FIX_FIELDS:
            digest.update(getattr(self, field).tobytes())
        for bulletin in self.bulletins:
            bulletin_fields = (
                bulletin.agency,
                bulletin.member,
                bulletin.issue_time,
                bulletin.track.fingerprint,
            )
            digest.update(repr(bulletin_fields).encode())
        return digest.hexdigest()

    @property
    def last_observed_time(self) -> np.datetime64:
        """The time of the last observed fix, or of the first fix if all are forecasts."""
        return np.datetime64(self.time[max(int((~self.is_forecast).sum()) - 1, 0)])

    def take(self, fixes: Bools | Ints | slice) -> Self:
        """Return a copy with only the fixes selected by the mask, indices or slice `fixes`."""
        return replace(self, **{field: getattr(self, field)[fixes] for field in FIX_FIELDS})

    def concat_fixes(self, other: "Track") -> Self:
        """Return a copy with the fixes of `other` appended."""
        fixes: dict[str, Any] = {
            field: np.append(getattr(self, field), getattr(other, field)) for field in FIX_FIELDS
        }
        return replace(self, **fixes)

    def get_snapshot(self, issue_time: np.datetime64) -> Self:
        """Return the track as available at `issue_time`: the fixes so far and the forecasts issued by then.

        Raise `InputError` if `issue_time` precedes the first fix.
        """
        if issue_time < self.time[0]:
            raise InputError(
                "{time} UTC is before the first fix of {storm}, {first} UTC. Choose a later time.",
                time=format_iso_minute(issue_time),
                storm=self.label,
                first=format_iso_minute(self.time[0]),
            )
        snapshot = self if issue_time >= self.last_observed_time else self.take(self.time <= issue_time)
        if self.ended_at is not None and issue_time < self.ended_at:
            snapshot = replace(snapshot, ended_at=None)
        issued_bulletins = tuple(bulletin for bulletin in self.bulletins if bulletin.issue_time <= issue_time)
        if len(issued_bulletins) < len(self.bulletins):
            snapshot = replace(snapshot, bulletins=issued_bulletins)
        return snapshot

    def get_history(self, issue_time: np.datetime64 | None = None) -> Self:
        """Return the observed fixes up to `issue_time`, or all. Raise `InputError` if there are none."""
        snapshot = self if issue_time is None else self.get_snapshot(issue_time)
        if snapshot.is_forecast[0]:
            raise InputError(
                "{storm} has only forecast fixes. Add at least one observed fix.", storm=self.label
            )
        return snapshot.take(~snapshot.is_forecast)

    def interpolate_fixes(self, times: Times) -> Self:
        """Interpolate the track linearly to `times`, which must lie within its span.

        Pressure, wind and radii are interpolated across gaps, and are NaN outside their valid values. `grade`
        comes from the previous fix, and `is_forecast` from the next.
        """
        fix_hours = compute_hours_between(self.time[0], self.time)
        target_hours = compute_hours_between(self.time[0], times)
        previous_index = np.maximum(np.searchsorted(fix_hours, target_hours, side="right") - 1, 0)
        next_index = np.minimum(np.searchsorted(fix_hours, target_hours), len(fix_hours) - 1)

        def interpolate_field(values: Floats) -> Floats:
            is_valid = np.isfinite(values)
            if not is_valid.any():
                return np.full(len(target_hours), np.nan)
            return np.asarray(
                np.interp(target_hours, fix_hours[is_valid], values[is_valid], left=np.nan, right=np.nan)
            )

        return replace(
            self,
            time=times,
            lat=np.interp(target_hours, fix_hours, self.lat),
            lon=np.interp(target_hours, fix_hours, unwrap_lon(self.lon)) % 360,
            pressure_hpa=interpolate_field(self.pressure_hpa),
            wind_ms=interpolate_field(self.wind_ms),
            radius70_km=interpolate_field(self.radius70_km),
            gale_radius_km=interpolate_field(self.gale_radius_km),
            grade=self.grade[previous_index],
            is_forecast=self.is_forecast[next_index],
        )

    def resample_fixes(self, step_h: int = SYNOPTIC_INTERVAL_H) -> Self:
        """Return fixes every `step_h` hours, counted back from the last so that the newest is preserved."""
        step = step_h * HOUR
        if (np.diff(self.time) == step).all():
            return self
        return self.interpolate_fixes(
            self.time[-1] - step * np.arange((self.time[-1] - self.time[0]) // step, -1, -1)
        )

    def select_synoptic_fixes(self) -> Self:
        """Return the fixes at 00, 06, 12 and 18 UTC, as the papers and protocols use. May be empty."""
        return self.take(self.time.astype(np.int64) % (SYNOPTIC_INTERVAL_H * 3600) == 0)


@dataclass(frozen=True, eq=False)
class Bulletin:
    """An issued track forecast. `track` has the forecast fixes, after the agency's analysed fix if any.

    `agency` is a short name such as "CWA" or "JTWC", or a model's such as "AVNO", and is empty if the file
    names none. `member` names an ensemble member, and is empty for a deterministic forecast.
    """

    agency: str
    issue_time: np.datetime64
    track: Track
    member: str = ""

    @cached_property
    def key(self) -> tuple[int, str, str]:
        """The issue time in seconds since 1970, the agency and the member. A correction has the same key."""
        return to_epoch_seconds(self.issue_time), self.agency, self.member

    @property
    def forecast_class(self) -> ForecastClass:
        """The class of `agency`. An ensemble member is a model's forecast, whichever agency ran it."""
        return ForecastClass.MODEL if self.member else identify_forecaster(self.agency).forecast_class

    @property
    def is_official(self) -> bool:
        """Whether this is a warning agency's own forecast, and not a model's."""
        return self.forecast_class == ForecastClass.OFFICIAL
