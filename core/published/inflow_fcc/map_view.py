"""A SOM for inspection: the model's map, or one trained with custom settings. No forecast uses it."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import compress

import numpy as np
import pandas as pd

from ...arrays import Floats
from ...errors import InputError
from ...inflow.model import Flood, InflowModel
from ...records.storm_metadata import load_cwa_classes
from ...som.grid import Grid
from ...som.track_map import (
    DEFAULT_MAP_EPOCHS,
    DEFAULT_MAP_SEED,
    PUBLISHED_MAP_SIZE,
    MapStability,
    TrackMap,
    compute_stability,
    train_map,
)
from ...tracks.archive import mask_concurrent_spans
from ...tracks.track import Track
from .forecast import FloodMatch, find_flood_cells, match_floods_on_map

SIZE_RANGE, EPOCH_RANGE, SEED_RANGE = (2, 7), (1, 200), (0, 9999)
# Storms that crossed the zone; those with a flood; those with a CWA track class.
STORM_SETS = ("all", "floods", "classed")
STABILITY_SEED_COUNT = 4


@dataclass(frozen=True)
class MapSettings:
    """SOM training settings. The defaults give the map that the published method forecasts with."""

    size: int = PUBLISHED_MAP_SIZE
    seed: int = DEFAULT_MAP_SEED
    epochs: int = DEFAULT_MAP_EPOCHS
    storms: str = "all"
    seasons: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        ranges = ((self.size, SIZE_RANGE), (self.seed, SEED_RANGE), (self.epochs, EPOCH_RANGE))
        for value, (minimum, maximum) in ranges:
            if not minimum <= value <= maximum:
                raise InputError(
                    "This setting of the map must be from {minimum} to {maximum}, not {value}.",
                    minimum=minimum,
                    maximum=maximum,
                    value=value,
                )
        if self.storms not in STORM_SETS:
            raise InputError("The set of storms must be one of: {sets}.", sets=", ".join(STORM_SETS))


@dataclass(frozen=True, eq=False)
class MapView:
    """A SOM with its training storms and floods. `track`, if any, is the storm to locate on it."""

    model: InflowModel
    settings: MapSettings
    training_storms: tuple[Track, ...]
    track_map: TrackMap
    track: Track | None

    @cached_property
    def match(self) -> FloodMatch | None:
        """The cell and matched floods of `track`, or None without a track."""
        return None if self.track is None else match_floods_on_map(self.track_map, self.model, self.track)

    @cached_property
    def floods(self) -> tuple[tuple[Flood, ...], ...]:
        """The floods of each cell, excluding those within five days of `track`."""
        if self.match is not None:
            return self.match.floods_by_cell
        assignments = list(zip(find_flood_cells(self.track_map, self.model), self.model.floods, strict=True))
        cells = range(self.track_map.size**2)
        return tuple(
            tuple(flood for flood_cell, flood in assignments if flood_cell == cell) for cell in cells
        )

    @cached_property
    def other_storms(self) -> list[tuple[int, Track]]:
        """The cell and track of each training storm, excluding those alive within five days of `track`."""
        storms = self.training_storms
        if self.track is not None:
            starts, ends = np.array([storm.time[[0, -1]] for storm in storms]).T
            storms = tuple(compress(storms, ~mask_concurrent_spans(starts, ends, self.track)))
        return [(self.track_map.members[storm.storm_id], storm) for storm in storms]

    @cached_property
    def vectors(self) -> Floats:
        """The encoded training storms, as (storms, grid cells)."""
        return np.array([_encode_cached_track(self.model.grid, storm) for storm in self.training_storms])

    @property
    def stability_seeds(self) -> range:
        """The seeds of the maps that `stability` compares with."""
        return range(self.settings.seed + 1, self.settings.seed + 1 + STABILITY_SEED_COUNT)

    @cached_property
    def stability(self) -> MapStability:
        """The agreement with maps retrained with `stability_seeds`."""
        other_maps = [
            _train_cached_map(self.model.grid, self.training_storms, replace(self.settings, seed=seed))
            for seed in self.stability_seeds
        ]
        return compute_stability(self.track_map, other_maps)

    @cached_property
    def class_counts(self) -> pd.DataFrame:
        """Storm counts by cell (rows, from 0) and by CWA track class (columns)."""
        classes = load_cwa_classes()
        pairs = [
            (cell, classes[storm.storm_id])
            for cell, storm in self.other_storms
            if storm.storm_id in classes.index
        ]
        storms = pd.DataFrame(pairs, columns=["cell", "cwa_class"])
        counts = pd.crosstab(storms["cell"], storms["cwa_class"])
        return counts.reindex(range(self.track_map.size**2), columns=sorted(set(classes)), fill_value=0)


def build_map_view(model: InflowModel, settings: MapSettings, track: Track | None = None) -> MapView:
    """Build a view of the map for `settings`, training it unless `model` already has it.

    Raises `InputError` if `settings` select fewer storms than the map has cells.
    """
    storms = _select_training_storms(model, settings)
    if len(storms) < settings.size**2:
        raise InputError(
            "These settings leave {storms} storms for {cells} cells. "
            "Choose more storms or seasons, or a smaller map.",
            storms=len(storms),
            cells=settings.size**2,
        )
    is_model_map = settings.size in model.maps and settings == MapSettings(settings.size)
    track_map = model.maps[settings.size] if is_model_map else _train_cached_map(model.grid, storms, settings)
    return MapView(model, settings, storms, track_map, track)


def list_zone_storms(model: InflowModel) -> list[Track]:
    """List the archive's storms that crossed the gridded zone."""
    tracks_by_id = model.archive.by_id
    return [
        tracks_by_id[storm_id]
        for storm_id in model.maps[PUBLISHED_MAP_SIZE].members
        if storm_id in tracks_by_id
    ]


def _select_training_storms(model: InflowModel, settings: MapSettings) -> tuple[Track, ...]:
    storms = list_zone_storms(model)
    if settings.storms != "all":
        flood_ids = {flood.record.storm_id for flood in model.floods}
        selected_ids = flood_ids if settings.storms == "floods" else set(load_cwa_classes().index)
        storms = [storm for storm in storms if storm.storm_id in selected_ids]
    first, last = settings.seasons or (0, np.inf)
    return tuple(storm for storm in storms if first <= storm.season <= last)


@lru_cache(maxsize=64)
def _train_cached_map(grid: Grid, storms: tuple[Track, ...], settings: MapSettings) -> TrackMap:
    vectors = {storm.storm_id: _encode_cached_track(grid, storm) for storm in storms}
    return train_map(vectors, settings.size, settings.seed, settings.epochs)


@lru_cache(maxsize=2000)
def _encode_cached_track(grid: Grid, storm: Track) -> Floats:
    return grid.encode_track(storm)
