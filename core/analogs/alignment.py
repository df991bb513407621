"""Alignment of analogs with the query: the warping path of one pair, and the mean path of all analogs."""

from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np

from ..arrays import HOUR, Floats, Ints
from ..geo import wrap_degrees
from ..tracks.track import Track
from .search import DISPLAYED_FIX_COUNT, FIX_STEP_H, Analog, AnalogSearch, compute_match_coordinates


@dataclass(frozen=True)
class Warping:
    """A DTW cost matrix and its minimum-cost path.

    `cost` is (query fixes, matched fixes), in the unit of `quantity`. `path` is (steps, 2) indices into it.
    """

    quantity: Literal["distance_km", "latitude_gap_deg", "longitude_gap_deg"]
    cost: Floats
    path: Ints


def compute_warpings(search: AnalogSearch, analog: Analog) -> list[Warping]:
    """Return the DTW alignments of `search.query` with the matched segment of `analog`.

    The "paper" method warps latitude and longitude separately, so it has two, in degrees. The other methods
    have one, in km, whose path minimises the sum of squared distances.
    """
    differences = (
        compute_match_coordinates(search.query, search.method)[:, None]
        - compute_match_coordinates(analog.matched_segment, search.method)[None]
    )
    if search.method == "paper":
        lat_gap_deg, lon_gap_deg = abs(differences[..., 0]), abs(differences[..., 1])
        return [
            Warping("latitude_gap_deg", lat_gap_deg, find_min_cost_path(lat_gap_deg)),
            Warping("longitude_gap_deg", lon_gap_deg, find_min_cost_path(lon_gap_deg)),
        ]
    distance_km = np.linalg.norm(differences, axis=-1)
    return [Warping("distance_km", distance_km, find_min_cost_path(distance_km**2))]


def find_min_cost_path(cost: Floats) -> Ints:
    """Return the (row, column) pairs of the minimum-cost path from the first cell of `cost` to the last.

    D(i, j) = cost(i, j) + min(D(i-1, j-1), D(i-1, j), D(i, j-1))

    This is plain Python: one pair of tracks is too small to repay compilation, and the libraries that return
    the path take seconds to import.
    """
    row_count, column_count = cost.shape
    cumulative_cost = np.full((row_count + 1, column_count + 1), np.inf)
    cumulative_cost[0, 0] = 0
    for i, j in product(range(row_count), range(column_count)):
        cumulative_cost[i + 1, j + 1] = cost[i, j] + min(
            cumulative_cost[i, j], cumulative_cost[i, j + 1], cumulative_cost[i + 1, j]
        )
    path = [(row_count, column_count)]
    while path[-1] != (1, 1):
        i, j = path[-1]
        path.append(min([(i - 1, j - 1), (i - 1, j), (i, j - 1)], key=lambda cell: cumulative_cost[cell]))
    return np.array(path[::-1]) - 1


def compute_barycentre(search: AnalogSearch) -> Track | None:
    """Return the analogs' mean path on the query's time axis, or `None` if there are no analogs.

    The path lasts as long as half of the analogs do, and at most `DISPLAYED_FIX_COUNT` fixes except with the
    "paper" method. "default" matches are aligned at their ends, and the others at their starts. Displacements
    are averaged instead of positions, so the path does not jump where an analog ends.
    """
    if not search.analogs:
        return None
    is_aligned_at_end = search.method == "default"
    tracks = [
        analog.following_segment if is_aligned_at_end else analog.track.take(slice(analog.start, None))
        for analog in search.analogs
    ]
    fix_count = int(np.median([len(track) for track in tracks]))
    if search.method != "paper":
        fix_count = min(fix_count, DISPLAYED_FIX_COUNT)
    origin = search.query.take(slice(-1, None) if is_aligned_at_end else slice(1))
    # The first step is from the equator and the origin's longitude, so latitudes accumulate as absolute.
    steps = np.full((len(tracks), fix_count, 2), np.nan)
    for row, track in zip(steps, tracks, strict=True):
        path = np.column_stack([track.lat, track.lon])[:fix_count]
        row[: len(path)] = wrap_degrees(np.diff(path, axis=0, prepend=[[0, origin.lon[0]]]))
    lat, lon_offset_deg = np.nanmean(steps, axis=0).cumsum(axis=0).T
    time = origin.time[0] + FIX_STEP_H * HOUR * np.arange(fix_count)
    return Track.from_arrays("mean-path", time, lat, origin.lon[0] + lon_offset_deg)
