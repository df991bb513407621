"""The published forecast: a matched flood's FCC, or its cell's mean FCC, times the runoff volume."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np

from ...arrays import Floats, Times, compute_hours_between
from ...errors import InputError
from ...inflow.forcing_track import ForcingTrack
from ...inflow.forecast import InflowForecast, forecast_inflow
from ...inflow.inputs import HydrologicInputs
from ...inflow.model import Flood, InflowModel
from ...language import WARNING, Message
from ...som.fcc import DURATION_FRACTIONS, MIN_DURATION_H, SCHEMES, FloodTiming, compute_fcc
from ...som.track_map import PUBLISHED_MAP_SIZE, TrackMap
from ...tracks.archive import mask_concurrent_spans
from ...tracks.track import Track

FCC_STRATEGIES = ("best", "mean")  # the best-matched flood's FCC, or the mean FCC of the cell
# Method name: (strategy, scheme).
FCC_VARIANTS = {
    f"fcc-{strategy}-{scheme}": (strategy, scheme) for strategy in FCC_STRATEGIES for scheme in SCHEMES
}
# A predicted duration lies within this many hours of the closest approach, like the fitted flood curves.
MAX_OFFSET_H = 72
MIN_LOG_DECAY = 0.1  # decrease of log flow over `RECESSION_WINDOW_H`
RECESSION_WINDOW_H = 12  # the recession is fitted over this period after the duration
_M3_PER_MM_KM2 = 1000
_OUTSIDE_ZONE_MESSAGE = Message(
    "The track misses the SOM's zone, so the mean FCC of all floods is used.", "misses_som_zone", WARNING
)
_EMPTY_CELL_MESSAGE = Message(
    "The storm's cell holds no other flood, so the floods of the nearest cells are used.",
    "cell_borrows",
    WARNING,
)


@dataclass(frozen=True, eq=False)
class FloodMatch:
    """A track's SOM cell and matched floods. `cell` is None if the track misses the zone.

    `floods_by_cell` excludes floods within five days of the track. `floods` are those to forecast with, most
    similar first: the cell's, else those of the nearest cells that have any; all floods if `cell` is None.
    """

    vector: Floats
    cell: int | None
    floods_by_cell: tuple[tuple[Flood, ...], ...]
    floods: tuple[Flood, ...]

    @property
    def uses_neighbours(self) -> bool:
        """Whether `cell` has no flood, so that `floods` come from the nearest cells."""
        return self.cell is not None and not self.floods_by_cell[self.cell]


def match_floods(model: InflowModel, track: Track, size: int = PUBLISHED_MAP_SIZE) -> FloodMatch:
    """Match `track` on the model's map of side `size`, as every forecast does."""
    return match_floods_on_map(model.maps[size], model, track)


def match_floods_on_map(track_map: TrackMap, model: InflowModel, track: Track) -> FloodMatch:
    """Match `track` on `track_map`, ranking floods by the Euclidean distance between track vectors.

    Raises `InputError` if every flood is within five days of `track`.
    """
    vector = model.grid.encode_track(track)
    order = np.argsort(np.linalg.norm(model.flood_vectors - vector, axis=1), kind="stable")
    is_concurrent = mask_concurrent_spans(model.flood_spans[0], model.flood_spans[1], track)
    flood_cells = find_flood_cells(track_map, model)
    candidates = [(flood_cells[index], model.floods[index]) for index in order if not is_concurrent[index]]
    if not candidates:
        raise InputError("Every recorded flood falls within five days of this track, so none may be used.")
    cell = track_map.find_cell(vector) if vector.any() else None
    cell_distances = [
        0 if cell is None else track_map.compute_cell_distance(cell, flood_cell)
        for flood_cell, _ in candidates
    ]
    min_distance = min(cell_distances)
    floods_by_cell = tuple(
        tuple(flood for flood_cell, flood in candidates if flood_cell == cell_index)
        for cell_index in range(track_map.size**2)
    )
    nearest_floods = tuple(
        flood
        for (_, flood), cell_distance in zip(candidates, cell_distances, strict=True)
        if cell_distance == min_distance
    )
    return FloodMatch(vector, cell, floods_by_cell, nearest_floods)


def find_flood_cells(track_map: TrackMap, model: InflowModel) -> list[int]:
    """Return the cell of each of `model.floods`, whether or not `track_map` was trained on its storm."""
    members = track_map.members
    return [
        members[storm_id] if (storm_id := flood.record.storm_id) in members else track_map.find_cell(vector)
        for flood, vector in zip(model.floods, model.flood_vectors, strict=True)
    ]


def predict_fcc_inflow_cms(
    model: InflowModel,
    forcing_track: ForcingTrack,
    match: FloodMatch,
    times: Times,
    rain_total_mm: float,
    variant: str,
) -> Floats:
    """Return the inflow in m³/s at `times` (1-D, ascending) by `variant`, a key of `FCC_VARIANTS`.

    The hydrograph is the base flow, the FCC over the scheme's duration, then an exponential recession. The
    volume within the duration is `rain_total_mm` × catchment area × a runoff ratio fitted on the other
    floods. `times` may cover any part of the flood: the flow at one time does not depend on the others.
    """
    strategy, scheme = FCC_VARIANTS[variant]
    floods = match.floods[:1] if strategy == "best" and match.cell is not None else match.floods
    mean_fcc = np.mean(
        [compute_fcc(flood.curve, flood.timing, scheme).cumulative for flood in floods], axis=0
    )
    span_h = _predict_span_h(model, forcing_track, floods, scheme)
    runoff_ratio, recession_h = _fit_runoff_ratio_and_recession(model, match, scheme)

    requested_h = compute_hours_between(forcing_track.approach.time, times)
    hours = np.arange(-MAX_OFFSET_H, max(MAX_OFFSET_H, requested_h[-1]) + 1)
    hourly_fractions = _compute_hourly_fractions(hours, mean_fcc, span_h, recession_h)
    max_ratio = 1 / hourly_fractions[hours <= MAX_OFFSET_H].sum()  # Runoff cannot exceed rainfall.
    hourly_runoff_mm = rain_total_mm * hourly_fractions * min(runoff_ratio, max_ratio)
    runoff_cms = np.interp(requested_h, hours, hourly_runoff_mm, left=0) * model.site.cms_per_mm_h
    return np.asarray(np.maximum(runoff_cms, model.select_fit(forcing_track.track).base_cms))


def forecast_fcc_inflow(
    model: InflowModel, forcing_track: ForcingTrack, inputs: HydrologicInputs, variant: str
) -> InflowForecast:
    """Forecast by `variant`, a key of `FCC_VARIANTS`, in the same form as the default method.

    It uses only the rain total, and no measured inflow. The result has one member and no hourly rain.
    """
    default_forecast = forecast_inflow(model, forcing_track, inputs, member_count=1)
    match = match_floods(model, forcing_track.track)
    inflow = predict_fcc_inflow_cms(
        model, forcing_track, match, default_forecast.time, default_forecast.rain_total_mm, variant
    )
    messages = default_forecast.messages
    if match.cell is None:
        messages += (_OUTSIDE_ZONE_MESSAGE,)
    elif match.uses_neighbours:
        messages += (_EMPTY_CELL_MESSAGE,)
    return replace(
        default_forecast,
        method=variant,
        inputs=replace(default_forecast.inputs, measured_cms=np.full(len(default_forecast.time), np.nan)),
        ensemble=replace(
            default_forecast.ensemble,
            rain_mm=np.full_like(default_forecast.ensemble.rain_mm, np.nan),
            inflow_cms=inflow[None],
        ),
        messages=messages,
    )


def _predict_span_h(
    model: InflowModel, forcing_track: ForcingTrack, floods: Sequence[Flood], scheme: int
) -> tuple[int, int]:
    """Return the start and end of the duration of `scheme`, in whole hours from the closest approach.

    The zone's entry and exit come from the track. The start of the rise and the end of the rain are unknown
    beforehand, so they are the means of `floods`.
    """
    timing = FloodTiming(*np.mean([astuple(flood.timing) for flood in floods], axis=0))
    times_inside = model.grid.find_times_inside(forcing_track.track)
    if len(times_inside):
        entry_h, exit_h = compute_hours_between(forcing_track.approach.time, times_inside[[0, -1]])
        timing = replace(timing, entry_h=entry_h, exit_h=exit_h)
    start_h, end_h = timing.get_span_h(scheme)
    start_h = int(np.clip(round(start_h), -MAX_OFFSET_H, MAX_OFFSET_H - MIN_DURATION_H))
    return start_h, int(np.clip(round(end_h), start_h + MIN_DURATION_H, MAX_OFFSET_H))


def _compute_hourly_fractions(
    hours: Floats, fcc: Floats, span_h: tuple[int, int], recession_h: float
) -> Floats:
    """Return the volume in each of `hours`, as a fraction of the volume within `span_h`.

    Within the span it is the increment of the cumulative `fcc`. After the span it decays as
    exp(-t / `recession_h`).
    """
    start_h, end_h = span_h
    fractions = np.diff(np.interp((hours - start_h) / (end_h - start_h), DURATION_FRACTIONS, fcc), prepend=0)
    recession = fractions[hours == end_h] * np.exp(-np.maximum(hours - end_h, 0) / recession_h)
    return np.where(hours > end_h, recession, fractions)


def _fit_runoff_ratio_and_recession(
    model: InflowModel, match: FloodMatch, scheme: int
) -> tuple[float, float]:
    """Fit the duration's runoff ratio and the recession's e-folding hours to all other floods."""
    floods = [flood for cell in match.floods_by_cell for flood in cell]
    volume_m3 = sum(compute_fcc(flood.curve, flood.timing, scheme).volume_m3 for flood in floods)
    rain_m3 = sum(flood.record.rain_total_mm or 0 for flood in floods) * model.site.area_km2 * _M3_PER_MM_KM2
    recession_flows = [
        flood.curve.compute_inflow_cms(flood.timing.get_span_h(scheme)[1] + np.array([0, RECESSION_WINDOW_H]))
        for flood in floods
    ]
    log_decay = np.median([np.log(before / after) for before, after in recession_flows])
    return volume_m3 / rain_m3, RECESSION_WINDOW_H / max(float(log_decay), MIN_LOG_DECAY)
