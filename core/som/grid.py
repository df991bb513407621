"""The adaptive grid over the zone, and the encoding of a track as a vector of cell weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import HOUR, Bools, Floats, Ints, Times
from ..geo import compute_distance_km
from ..tracks.approach import resample_track_hourly
from ..tracks.track import Track

ZONE_DEG = 10
FINEST_CELL_DEG = 0.25
RASTER_SIZE = 40  # finest cells along the zone's side
COARSEST_WIDTH = 8  # in finest cells: 2°
SPLIT_COUNT = 84  # 25 cells and 84 four-way splits make the paper's 277
REFINEMENT_SCALE_KM = 150
# By cell width, in finest cells: its weight when crossed, and the weight diffused to each surrounding ring.
CROSSED_WEIGHT = {8: 1.0, 4: 2.0, 2: 3.0, 1: 4.0}
RING_WEIGHTS = {4: (0.8,), 2: (1.5,), 1: (2.5, 1.0)}
# In this time, a storm at 100 km/h moves an eighth of the finest cell.
_SAMPLING_INTERVAL = np.timedelta64(120, "s")


@dataclass(frozen=True, eq=False)
class Grid:
    """A 10° square zone. Each cell is (column, row, width), in finest cells from the south-west corner."""

    west: float
    south: float
    cells: tuple[tuple[int, int, int], ...]

    @property
    def centre(self) -> tuple[float, float]:
        """The zone's central latitude and longitude."""
        return self.south + ZONE_DEG / 2, self.west + ZONE_DEG / 2

    @cached_property
    def raster(self) -> Ints:
        """The index of the cell that contains each finest (row, column)."""
        raster = np.empty((RASTER_SIZE, RASTER_SIZE), dtype=np.int64)
        for index, (column, row, width) in enumerate(self.cells):
            raster[row : row + width, column : column + width] = index
        return raster

    @cached_property
    def _adjacency(self) -> Bools:
        """A (cells, cells) mask of the cells that touch at a side or a corner, or are the same."""
        column, row, width = np.array(self.cells).T
        overlaps = [(low[:, None] <= low + width) & (low <= (low + width)[:, None]) for low in (column, row)]
        return np.asarray(overlaps[0] & overlaps[1])

    def find_times_inside(self, track: Track) -> Times:
        """Return the hourly times at which `track` is inside the zone."""
        hourly_track = resample_track_hourly(track)
        return hourly_track.time[self._is_inside(hourly_track.lat, hourly_track.lon)]

    def rasterize_track(self, track: Track) -> Bools:
        """Return a (row, column) mask of the finest cells that `track` crosses."""
        is_crossed = np.zeros((RASTER_SIZE, RASTER_SIZE), dtype=bool)
        times_inside = self.find_times_inside(track)
        if len(times_inside):
            times = np.arange(times_inside[0] - HOUR, times_inside[-1] + HOUR, _SAMPLING_INTERVAL)
            path = track.interpolate_fixes(times)
            path = path.take(self._is_inside(path.lat, path.lon))
            rows = ((path.lat - self.south) / FINEST_CELL_DEG).astype(int)
            columns = ((path.lon - self.west) / FINEST_CELL_DEG).astype(int)
            is_crossed[rows, columns] = True
        return is_crossed

    def encode_track(self, track: Track) -> Floats:
        """Return a weight per cell for `track`, as in Chang et al. (2020).

        Crossed cells get `CROSSED_WEIGHT`, from 1 (largest) to 4 (smallest), and their uncrossed neighbours
        get `RING_WEIGHTS`. A track outside the zone gives zeros.
        """
        widths = np.array([width for _, _, width in self.cells])
        is_crossed = np.isin(np.arange(len(widths)), self.raster[self.rasterize_track(track)])
        diffused = np.zeros(len(widths))
        for width, weights in RING_WEIGHTS.items():
            is_reached = is_crossed & (widths == width)
            for weight in weights:
                is_reached = self._adjacency[is_reached].any(axis=0)
                diffused = np.maximum(diffused, weight * is_reached)
        return np.where(is_crossed, [CROSSED_WEIGHT[width] for width in widths], diffused)

    def _is_inside(self, lat: Floats, lon: Floats) -> Bools:
        north, east = lat - self.south, lon - self.west
        return (north >= 0) & (north < ZONE_DEG) & (east >= 0) & (east < ZONE_DEG)


def build_refined_grid(lat: float, lon: float, tracks: Sequence[Track]) -> Grid:
    """Build a grid around (`lat`, `lon`) from 2° cells, by `SPLIT_COUNT` four-way splits down to 0.25°.

    Each split takes the cell with the highest track count × exp(-distance / `REFINEMENT_SCALE_KM`).
    """
    origins = range(0, RASTER_SIZE, COARSEST_WIDTH)
    cells = [(column, row, COARSEST_WIDTH) for row in origins for column in origins]
    coarse = Grid(round(lon) - ZONE_DEG / 2, round(lat) - ZONE_DEG / 2, tuple(cells))
    footprints = np.array([coarse.rasterize_track(track) for track in tracks])

    def compute_priority(cell: tuple[int, int, int]) -> float:
        column, row, width = cell
        if width == 1:  # It cannot be split.
            return -1
        track_count = footprints[:, row : row + width, column : column + width].any(axis=(1, 2)).sum()
        centre = (
            coarse.south + (row + width / 2) * FINEST_CELL_DEG,
            coarse.west + (column + width / 2) * FINEST_CELL_DEG,
        )
        return float(track_count * np.exp(-compute_distance_km(*centre, lat, lon) / REFINEMENT_SCALE_KM))

    priorities = {cell: compute_priority(cell) for cell in cells}
    for _ in range(SPLIT_COUNT):
        column, row, width = selected = max(priorities, key=priorities.__getitem__)
        del priorities[selected]
        half = width // 2
        quarters = [(column + right, row + up, half) for up in (0, half) for right in (0, half)]
        priorities |= {cell: compute_priority(cell) for cell in quarters}
    return Grid(coarse.west, coarse.south, tuple(sorted(priorities)))
