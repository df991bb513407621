"""Lossless JSON serialization of a track, including its bulletins. The container holds the format version."""

from typing import Self

import msgspec
import numpy as np

from .track import FIX_FIELDS, Bulletin, Track

_Column = list[float | None]


class StoredBulletin(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The fields of `Bulletin`, with `issue_time` as ISO 8601 text."""

    agency: str
    issue_time: str
    member: str
    track: "StoredTrack"


class StoredTrack(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The fields of `Track`. `time` is in seconds since 1970, and a missing value is null."""

    storm_id: str
    name: str
    name_zh: str
    number: str
    wind_period_min: int | None
    source: str
    radius_agency: str
    lat: _Column
    lon: _Column
    is_forecast: list[bool]
    pressure_hpa: _Column
    wind_ms: _Column
    grade: _Column
    radius70_km: _Column
    gale_radius_km: _Column
    time: list[int]
    ended_at: str | None
    bulletins: list[StoredBulletin]

    def __post_init__(self) -> None:
        if not self.time or any(len(getattr(self, name)) != len(self.time) for name in FIX_FIELDS):
            raise ValueError("Each fix column must have one value for each time.")

    @classmethod
    def from_track(cls, track: Track) -> Self:
        """Convert `track` and its bulletins to the stored form."""
        fields = {name: getattr(track, name) for name in cls.__struct_fields__}
        fields |= {name: fields[name].tolist() for name in FIX_FIELDS if name != "time"}
        fields["time"] = track.time.astype("datetime64[s]").astype(np.int64).tolist()
        fields["ended_at"] = None if track.ended_at is None else str(track.ended_at)
        fields["bulletins"] = [
            StoredBulletin(
                bulletin.agency, str(bulletin.issue_time), bulletin.member, cls.from_track(bulletin.track)
            )
            for bulletin in track.bulletins
        ]
        return cls(**fields)

    def to_track(self) -> Track:
        """Convert back to a `Track`."""
        fields = msgspec.structs.asdict(self)
        fields["ended_at"] = self.ended_at and np.datetime64(self.ended_at, "s")
        fields["bulletins"] = tuple(
            Bulletin(
                bulletin.agency,
                np.datetime64(bulletin.issue_time, "s"),
                bulletin.track.to_track(),
                bulletin.member,
            )
            for bulletin in self.bulletins
        )
        return Track.from_arrays(**fields)


def encode_track_json(track: Track) -> bytes:
    """Encode `track` as JSON."""
    return msgspec.json.encode(StoredTrack.from_track(track))


def decode_track_json(data: bytes) -> Track:
    """Decode the output of `encode_track_json`."""
    return msgspec.json.decode(data, type=StoredTrack).to_track()
