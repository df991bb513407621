"""The fitted inflow model of one catchment.

The keys of the model file are the field names here, or the `name` given to `field`. They must not change.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from msgspec import Struct, field

from ..arrays import Floats, Times
from ..folds import select_fit_index
from ..geo import compute_distance_km
from ..records.site import Site
from ..som.fcc import FloodCurve, FloodTiming
from ..som.grid import Grid
from ..som.track_map import TrackMap
from ..tracks.archive import Archive
from ..tracks.embedded import load_embedded_archive
from ..tracks.serialization import decode_track_json
from ..tracks.track import Track
from .rain.extremes import Extremes
from .rain.gauge_correction import GaugeCorrection
from .rain.rain_map import predict_hourly_rain_mm
from .rain.storm_state import StormState
from .rain.totals import TotalError
from .runoff.storage_function import StorageFunction
from .runoff.updating import WetnessUpdating

MIN_HOURLY_FLOOD_COUNT = 3  # with fewer, a forecast warns that its peak is a rough estimate
MAX_TRACK_MATCH_KM = 150  # the median separation of two agencies' tracks of one storm


class Fit(Struct, frozen=True, eq=False, forbid_unknown_fields=True, omit_defaults=True):
    """One calibration of the rain maps, the storage function and their error models.

    `spread` scales the ensemble's model error so that the band covers 80% of the hours of the fitted floods.
    The `parameters` module lists what each field is fitted to.
    """

    rain_weights: Floats
    total_error: TotalError
    storage: StorageFunction
    gauged_storage: StorageFunction  # calibrated on measured hourly rain only
    base_cms: float
    base_log_sd: float = field(name="base_deviation")  # standard deviation of the log of the base flow
    spread: float
    # Model files of format 1 lack these.
    timing_weights: Floats | None = None
    gauge_correction: GaugeCorrection = field(default_factory=GaugeCorrection)
    updating: WetnessUpdating = field(default_factory=WetnessUpdating)
    wetness_per_log_flow: float = 0  # log-odds per unit of ln(antecedent flow / base flow)
    max_rain_total_mm: float = field(default=1000, name="record_mm")  # among the fitted storms

    @property
    def uses_storm_size(self) -> bool:
        """Whether the rain maps depend on the storm's size. False for model files of format 1."""
        return self.timing_weights is not None

    def predict_rain_mm(self, state: StormState) -> Floats:
        """Predict hourly catchment rain in mm, shaped like `state`, which must span the passage."""
        return predict_hourly_rain_mm(self.rain_weights, self.timing_weights, state)


@dataclass(frozen=True)
class StormRecord:
    """The observed rain and inflow of one storm. `peak_cms` is a daily mean unless `hourly` is true.

    A storm that is newer than the embedded archive stores its track as JSON in `newer_track`, so that the
    model file is self-contained.
    """

    storm_id: str
    closest_time: np.datetime64
    closest_km: float
    rain_total_mm: float | None
    peak_cms: float | None
    peak_time: np.datetime64 | None
    hourly: bool
    flood: bool
    overshadowed: bool
    newer_track: str = ""

    @cached_property
    def track(self) -> Track:
        """The storm's track, from `newer_track` or else from the embedded archive."""
        if self.newer_track:
            return decode_track_json(self.newer_track.encode())
        return load_embedded_archive().by_id[self.storm_id]


@dataclass(frozen=True)
class Flood:
    """A flood whose storm crossed the gridded zone, with its flow characteristic curve and peak `qp_cms`.

    Unless `record.hourly` is true, the curve is fitted to hours reconstructed from daily records.
    """

    record: StormRecord
    curve: FloodCurve
    timing: FloodTiming
    qp_cms: float


@dataclass(frozen=True, eq=False)
class InflowModel:
    """A catchment's calibrations, self-organising maps and storm records.

    `fits` has one calibration for each held-out fifth of the seasons, followed by one on all seasons.
    """

    site: Site
    fits: tuple[Fit, ...]
    last_season: int
    grid: Grid
    maps: dict[int, TrackMap]
    floods: tuple[Flood, ...]
    recorded: dict[str, StormRecord]
    extremes: Extremes

    def select_fit(self, track: Track) -> Fit:
        """Return the fit that excludes the season of `track`, or the full fit after `last_season`."""
        return self.fits[select_fit_index(track.season, self.last_season)]

    @cached_property
    def flood_vectors(self) -> Floats:
        """The grid vector of each flood's track, of shape (floods, cells)."""
        return np.array([self.grid.encode_track(flood.record.track) for flood in self.floods])

    @cached_property
    def flood_spans(self) -> Times:
        """The times of the first and last fix of each flood's storm, of shape (2, floods)."""
        return np.array([flood.record.track.time[[0, -1]] for flood in self.floods]).T

    @cached_property
    def max_rain_total_mm(self) -> float:
        """The highest rain total among the recorded storms."""
        return max(record.rain_total_mm or 0 for record in self.recorded.values())

    @cached_property
    def has_few_hourly_floods(self) -> bool:
        """Whether too few floods have hourly records to calibrate the sharpness and timing of peaks."""
        flood_count = sum(record.flood and record.hourly for record in self.recorded.values())
        return flood_count < MIN_HOURLY_FLOOD_COUNT

    @cached_property
    def archive(self) -> Archive:
        """The embedded archive, extended with any newer recorded storms."""
        embedded = load_embedded_archive()
        newer_tracks = tuple(record.track for record in self.recorded.values() if record.newer_track)
        return replace(embedded, tracks=embedded.tracks + newer_tracks) if newer_tracks else embedded

    def find_record(self, track: Track) -> StormRecord | None:
        """Return the record of the storm that `track` describes, or None if it has none.

        Storms are matched by a median separation under `MAX_TRACK_MATCH_KM` at equal times, so any agency's
        track matches.
        """
        archive = self.archive
        is_concurrent = (archive.start_times <= track.time[-1]) & (archive.end_times >= track.time[0])
        candidates = (archive.tracks[index] for index in np.flatnonzero(is_concurrent))
        separation_km = {other.storm_id: _compute_median_separation_km(track, other) for other in candidates}
        matching_ids = [storm_id for storm_id, km in separation_km.items() if km < MAX_TRACK_MATCH_KM]
        return self.recorded.get(min(matching_ids, key=separation_km.__getitem__)) if matching_ids else None


def _compute_median_separation_km(track: Track, other: Track) -> float:
    """Return the median distance to `other` at the fixes of `track` within its span; infinite if none is."""
    overlap = track.take((track.time >= other.time[0]) & (track.time <= other.time[-1]))
    if not len(overlap):
        return np.inf
    interpolated = other.interpolate_fixes(overlap.time)
    return float(np.median(compute_distance_km(overlap.lat, overlap.lon, interpolated.lat, interpolated.lon)))
