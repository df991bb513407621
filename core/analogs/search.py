"""Ranking of an archive by similarity to a storm's observed track or forecast path."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from ..arrays import HOUR, Bools, Floats, Ints
from ..errors import InputError
from ..geo import to_cartesian_km, unwrap_lon
from ..language import WARNING, Message
from ..tracks.archive import Archive
from ..tracks.track import Track
from .kernel import PackedSeries, compute_cityblock_dtw, compute_subsequence_dtw, pack_series
from .strength import StrengthIndex

SearchMethod = Literal["default", "paper", "ahead"]
FIX_STEP_H = 6
MATCHED_FIX_COUNT = 9  # 48 h
DISPLAYED_FIX_COUNT = 21  # five days
MIN_FOLLOWING_FIX_COUNT = 4  # An analog must continue for 24 h after its match to have predictive value.
_TIE_DECIMALS = 8  # Distances that are equal to this many decimals are ties.
_MAX_SYNOPTIC_SPAN_LOSS = 12 * HOUR
_STRENGTH_UNUSED_MESSAGE = Message(
    "The track paper's search compares positions only, not strength or size.",
    "analog_strength_unused",
    WARNING,
)


@dataclass(frozen=True)
class Analog:
    """A past storm at 6-hourly fixes, of which `start:stop` matched the query at `distance`."""

    track: Track
    distance: float
    start: int
    stop: int

    @property
    def matched_segment(self) -> Track:
        """The fixes that matched the query."""
        return self.track.take(slice(self.start, self.stop))

    @property
    def following_segment(self) -> Track:
        """The fixes from the last matched one onwards."""
        return self.track.take(slice(self.stop - 1, None))

    @property
    def displayed_segment(self) -> Track:
        """The matched fixes and the five days after them."""
        return self.track.take(slice(self.start, self.stop - 1 + DISPLAYED_FIX_COUNT))


@dataclass(frozen=True, repr=False)
class AnalogSearch:
    """The result of `find_analogs`: the analogs of `query`, nearest first. `credit` names the archive."""

    query: Track
    method: SearchMethod
    credit: str
    analogs: tuple[Analog, ...]
    messages: tuple[Message, ...] = ()

    def __repr__(self) -> str:
        return f"<AnalogSearch {self.query.label}: {len(self.analogs)} analogs>"

    @property
    def unit(self) -> str:
        """The unit of the analogs' distances."""
        return "degrees" if self.method == "paper" else "km"

    def table(self) -> pd.DataFrame:
        """Return one row per analog, nearest first, as the `analogs` command prints it.

        The columns are `rank` (from 1), `storm_id`, `name`, `season` and `distance` (in `unit`).
        """
        rows = [
            (rank, analog.track.storm_id, analog.track.name, analog.track.season, round(analog.distance, 4))
            for rank, analog in enumerate(self.analogs, 1)
        ]
        return pd.DataFrame(rows, columns=["rank", "storm_id", "name", "season", "distance"])


def find_analogs(
    history: Track,
    archive: Archive,
    count: int,
    method: SearchMethod = "default",
    seasons: tuple[int, int] | None = None,
    allowed: Bools | None = None,
    by_strength: bool = False,
) -> AnalogSearch:
    """Return the `count` storms nearest to `history`, excluding any active within five days of it.

    `method` selects the distance:
    - "default" matches the last 48 h against any segment of a past track that continues for a further day.
      The distance is sqrt(sum of squared km along the warping path / number of query fixes).
    - "ahead" does the same for a query from `extract_passage_segment`, and needs no fixes after the match.
    - "paper" matches the whole history against whole tracks: DTW(latitude) + DTW(longitude), in degrees.

    With `by_strength`, the first two add the difference in intensity and size in quadrature. `seasons` is an
    inclusive range of years, and `allowed` is a mask over `archive.tracks`.
    Raise `InputError` if `count` < 1 or no storm in `archive` is long enough to match.
    """
    if count < 1:
        raise InputError("The number of analogs must be at least 1, not {count}.", count=count)
    search_index = _get_search_index(archive, method)
    query = history.resample_fixes()
    messages: tuple[Message, ...] = ()
    if method == "paper":
        distance = compute_cityblock_dtw(compute_match_coordinates(query, method), search_index.series)
        stop = search_index.series.lengths[search_index.series.lane_indices]
        start = np.zeros_like(stop)
        if by_strength:
            messages = (_STRENGTH_UNUSED_MESSAGE,)
    else:
        query = query.take(slice(-MATCHED_FIX_COUNT, None))
        cost, start, stop = compute_subsequence_dtw(
            compute_match_coordinates(query, method), search_index.series
        )
        distance = np.sqrt(cost / len(query))
        if by_strength:
            distance = np.hypot(
                distance, search_index.strength_index.compute_difference_km(query, start, stop)
            )
            messages = search_index.strength_index.list_missing_data_warnings(query)

    is_eligible = ~archive.mask_concurrent_storms(history)
    if seasons is not None:
        is_eligible &= (archive.seasons >= seasons[0]) & (archive.seasons <= seasons[1])
    if allowed is not None:
        is_eligible &= allowed
    analogs = tuple(
        Analog(search_index.tracks[i], float(distance[i]), int(start[i]), int(stop[i]))
        for i in _select_nearest(distance, np.flatnonzero(is_eligible[search_index.archive_indices]), count)
    )
    return AnalogSearch(query, method, archive.credit, analogs, messages)


def extract_passage_segment(path: Track, closest_time: np.datetime64) -> Track:
    """Return the 6-hourly fixes of `path` within 24 h of `closest_time`, or its last fix if there are none.

    The last available gale radius is carried forward into the forecast.
    """
    times = closest_time + FIX_STEP_H * HOUR * (np.arange(MATCHED_FIX_COUNT) - MATCHED_FIX_COUNT // 2)
    filled_path = replace(path, gale_radius_km=pd.Series(path.gale_radius_km).ffill().to_numpy())
    times_in_span = times[(times >= path.time[0]) & (times <= path.time[-1])]
    return filled_path.interpolate_fixes(times_in_span if len(times_in_span) else path.time[-1:])


def compute_match_coordinates(track: Track, method: SearchMethod) -> Floats:
    """Return the coordinates that `method` compares: (fixes, 2) degrees for "paper", else (fixes, 3) km."""
    if method == "paper":
        return np.column_stack([track.lat, unwrap_lon(track.lon)])
    return to_cartesian_km(track.lat, track.lon)


def _select_nearest(distance: Floats, candidates: Ints, count: int) -> Ints:
    """Return the `count` nearest `candidates`. Distances are rounded, so ties stay in archive order."""
    if count < len(candidates):
        cutoff = np.partition(distance[candidates], count - 1)[count - 1] + 10.0**-_TIE_DECIMALS
        candidates = candidates[distance[candidates] <= cutoff]
    return candidates[np.argsort(distance[candidates].round(_TIE_DECIMALS), kind="stable")[:count]]


@dataclass(frozen=True, eq=False)
class _SearchIndex:
    """The tracks long enough to match, their indices in the archive, and their packed coordinates."""

    tracks: list[Track]
    archive_indices: Ints
    series: PackedSeries

    @cached_property
    def strength_index(self) -> StrengthIndex:
        return StrengthIndex.from_tracks(self.tracks)


# Weak keys, so that a user's archive is freed with their session.
_INDEX_CACHE: WeakKeyDictionary[Archive, dict[SearchMethod, _SearchIndex]] = WeakKeyDictionary()


def _get_search_index(archive: Archive, method: SearchMethod) -> _SearchIndex:
    index_by_method = _INDEX_CACHE.setdefault(archive, {})
    if method not in index_by_method:
        reserved_fix_count = MIN_FOLLOWING_FIX_COUNT if method == "default" else 0
        resampled_tracks = [_to_six_hourly(track) for track in archive.tracks]
        archive_indices = np.flatnonzero([len(track) > reserved_fix_count for track in resampled_tracks])
        if not len(archive_indices):
            raise InputError(
                "No storm in {archive} lasts longer than one day. Choose another archive.",
                archive=archive.credit,
            )
        tracks = [resampled_tracks[i] for i in archive_indices]
        series = pack_series(
            [compute_match_coordinates(track, method)[: len(track) - reserved_fix_count] for track in tracks]
        )
        index_by_method[method] = _SearchIndex(tracks, archive_indices, series)
    return index_by_method[method]


def _to_six_hourly(track: Track) -> Track:
    """Resample `track` every 6 h, from its synoptic fixes if those cover nearly all of it."""
    if (np.diff(track.time) == FIX_STEP_H * HOUR).all():
        return track
    synoptic = track.select_synoptic_fixes()
    covers_track = len(synoptic) and np.ptp(synoptic.time) >= np.ptp(track.time) - _MAX_SYNOPTIC_SPAN_LOSS
    return (synoptic if covers_track else track).resample_fixes()
