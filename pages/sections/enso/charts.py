"""Charts of the ENSO phases: the episode timeline, track maps, and effects on Taiwan and on floods."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from core.enso.episodes import EL_NINO, LA_NINA, NEUTRAL
from core.enso.groups import StormGroup
from core.enso.phase_comparison import (
    CELL_DEG,
    CONFIDENCE,
    LAT_EDGES,
    LON_EDGES,
    compute_passage_percent,
    get_genesis_points,
)
from core.language import tr, tr_plural
from core.reporting.charts import theme
from core.reporting.charts.chart import (
    Chart,
    PlottedSeries,
    build_chart,
    build_figure,
    build_series,
    build_table,
    plot_markers,
    plot_series,
)
from core.reporting.charts.map_charts import build_land_trace, build_map_layout
from core.reporting.names import format_storm_name
from core.reporting.text.enso import (
    format_enso_index_name,
    format_episode_name,
    format_episodes_credit,
    format_phase_name,
)
from core.tracks.track import Track
from pages.common.track_bundles import plot_track_bundle

PHASE_COLOURS = {EL_NINO: theme.WARM, NEUTRAL: theme.MEASURED, LA_NINA: theme.COLD}
# Transparent at the midpoint, so that it suits both the light and the dark theme.
DIVERGING_COLOUR_SCALE = [
    [0, theme.to_css_rgba(theme.COLD, 0.9)],
    [0.5, theme.to_css_rgba(theme.COLD, 0)],
    [0.5, theme.to_css_rgba(theme.WARM, 0)],
    [1, theme.to_css_rgba(theme.WARM, 0.9)],
]
_MAP_HEIGHT_PX = 480
_MEAN_MARKER: dict[str, Any] = {"size": 20, "symbol": "star", "line": {"color": "white", "width": 1}}

TracksByPhase = Mapping[str, Sequence[Track]]


def build_episode_timeline_chart(
    groups: Sequence[StormGroup], selected: Collection[StormGroup], enso_index: str
) -> Chart:
    """Draw a bar per episode, with its duration as the width and its peak anomaly as the height.

    Episodes outside `selected` are dimmed. `customdata[0]` of a point is the episode's label.
    """
    series = [
        _plot_episodes(phase, [group for group in groups if group.episode.phase == phase], selected)
        for phase in (EL_NINO, LA_NINA)
    ]
    peak_title = tr("Peak {index}, °C", index=format_enso_index_name(enso_index))
    layout = {"yaxis_title": peak_title, "xaxis_title": tr("Year"), "barmode": "overlay"}
    title = tr("Episodes with ten storms or more")
    return build_chart(series, layout, title, format_episodes_credit(enso_index), 260)


def build_density_chart(tracks: TracksByPhase, selection_label: str, credit: str) -> Chart:
    """Map the percentage of storms that cross each cell, El Niño minus La Niña.

    `selection_label` names the selected episodes in the title.
    """
    el_nino_percent = compute_passage_percent(tracks[EL_NINO])
    la_nina_percent = compute_passage_percent(tracks[LA_NINA])
    lon, lat = np.meshgrid(LON_EDGES[:-1] + CELL_DEG / 2, LAT_EDGES[:-1] + CELL_DEG / 2)
    name = tr("El Niño minus La Niña, % of storms")
    rows = build_series(
        name,
        lat=lat.ravel(),
        lon=lon.ravel(),
        el_nino_percent=el_nino_percent.ravel(),
        la_nina_percent=la_nina_percent.ravel(),
        difference_percent=(el_nino_percent - la_nina_percent).ravel(),
    ).round(1)
    heatmap = plot_series(rows, "lon", "lat", type="heatmap", z=rows["difference_percent"]).with_properties(
        zmid=0,
        colorscale=DIVERGING_COLOUR_SCALE,
        colorbar={"title": {"text": name, "side": "right"}, "thickness": 10},
        hovertemplate="%{y}° N %{x}° E: %{z:+.1f} %<extra></extra>",
    )
    title = tr("Percentage of storms that cross each 5° cell: {episodes}", episodes=selection_label)
    return build_chart([build_land_trace(), heatmap], _build_basin_layout(), title, credit, _MAP_HEIGHT_PX)


def build_genesis_chart(tracks: TracksByPhase, selection_label: str, credit: str) -> Chart:
    """Map the genesis point of each storm, and the mean genesis point of each phase."""
    storm_series, mean_series = [], []
    for phase, phase_tracks in tracks.items():
        lat, lon = get_genesis_points(phase_tracks).T
        name, colour = format_phase_name(phase), PHASE_COLOURS[phase]
        storms = [format_storm_name(track) for track in phase_tracks]
        rows = build_series(_format_with_storm_count(name, phase_tracks), storm=storms, lat=lat, lon=lon)
        markers = plot_markers(rows, "lon", "lat", colour, size=6, opacity=0.65)
        storm_series.append(markers.with_properties(text=rows["storm"], hoverinfo="text"))
        mean_rows = build_series(tr("{phase}, mean", phase=name), lat=[lat.mean()], lon=[lon.mean()])
        mean_series.append(plot_markers(mean_rows, "lon", "lat", colour, **_MEAN_MARKER))
    series = [*storm_series, *mean_series]
    title = tr("Where storms formed: {episodes}", episodes=selection_label)
    figure = build_figure([build_land_trace(), *series], _build_basin_layout(), title, credit, _MAP_HEIGHT_PX)
    return Chart(build_table(series).round(3), figure)


def build_episode_tracks_chart(tracks: TracksByPhase, selection_label: str, credit: str) -> Chart:
    """Map the tracks of the selected episodes, which `selection_label` names in the title."""
    return build_phase_tracks_chart(tracks, tr("Tracks: {episodes}", episodes=selection_label), credit)


def build_phase_tracks_chart(tracks: TracksByPhase, title: str, credit: str) -> Chart:
    """Map `tracks`, coloured by phase."""
    series = []
    # The phase with fewer tracks is drawn last, and with a higher opacity.
    for phase, phase_tracks in sorted(tracks.items(), key=lambda item: -len(item[1])):
        opacity = round(float(np.clip(5 / np.sqrt(len(phase_tracks)), 0.25, 0.9)), 2)
        name = _format_with_storm_count(format_phase_name(phase), phase_tracks)
        series.append(plot_track_bundle(phase_tracks, name, theme.to_css_rgba(PHASE_COLOURS[phase], opacity)))
    return build_chart([build_land_trace(), *series], _build_basin_layout(), title, credit, _MAP_HEIGHT_PX)


def build_storms_per_season_chart(by_phase: pd.DataFrame, within_km: float, credit: str) -> Chart:
    """Plot the mean count per season of storms within `within_km` of Taiwan's centre.

    `by_phase` is indexed by phase, and has the columns `cases` (seasons), `value`, `low` and `high`.
    """
    series = _plot_intervals(by_phase, "seasons", "storms")
    count_labels = [tr_plural("{count} season", "{count} seasons", count) for count in by_phase["cases"]]
    title = tr("Storms within {km} km of Taiwan's centre", km=within_km)
    return _build_interval_chart(series, count_labels, tr("Storms per season"), title, credit)


def build_flood_percent_chart(
    by_phase: pd.DataFrame, reservoir_name: str, within_km: float, credit: str
) -> Chart:
    """Plot the percentage of storms within `within_km` that caused a flood.

    `by_phase` is indexed by phase, and has the columns `cases` (storms), `value`, `low` and `high`.
    """
    series = _plot_intervals(by_phase, "storms", "flood_percent")
    count_labels = [tr_plural("{count} storm", "{count} storms", count) for count in by_phase["cases"]]
    title = tr("Floods at {reservoir}, from storms within {km} km", reservoir=reservoir_name, km=within_km)
    return _build_interval_chart(series, count_labels, tr("Storms that caused a flood, %"), title, credit)


def _format_with_storm_count(name: str, tracks: Sequence[Track]) -> str:
    return tr_plural("{name}, {count} storm", "{name}, {count} storms", len(tracks), name=name)


def _plot_episodes(
    phase: str, groups: Sequence[StormGroup], selected: Collection[StormGroup]
) -> PlottedSeries:
    episodes = [group.episode for group in groups]
    months = np.array(
        [(episode.first_month, episode.last_month + np.timedelta64(1, "M")) for episode in episodes]
    )
    start_year, end_year = 1970 + months.astype(int).T / 12  # NumPy counts months from 1970.
    rows = build_series(
        format_phase_name(phase),
        episode=[group.label for group in groups],
        first_month=[str(episode.first_month) for episode in episodes],
        last_month=[str(episode.last_month) for episode in episodes],
        middle_year=((start_year + end_year) / 2).round(3),
        peak_c=[episode.peak_c for episode in episodes],
        storms=[len(group.tracks) for group in groups],
    )
    opacities = [1 if group in selected else 0.25 for group in groups]
    return plot_series(rows, "middle_year", "peak_c", type="bar").with_properties(
        width=end_year - start_year,
        marker={"color": PHASE_COLOURS[phase], "opacity": opacities},
        customdata=[
            (group.label, _format_with_storm_count(format_episode_name(group), group.tracks))
            for group in groups
        ],
        hovertemplate="%{customdata[1]}: %{y:+.1f} °C<extra></extra>",
    )


def _plot_intervals(by_phase: pd.DataFrame, cases_column: str, value_column: str) -> list[PlottedSeries]:
    """Plot a marker with an error bar per phase. The table's names for `cases` and `value` are arguments."""
    low_column, high_column = f"{value_column}_low", f"{value_column}_high"
    table = by_phase.rename(
        columns={"cases": cases_column, "value": value_column, "low": low_column, "high": high_column}
    )
    series = []
    for phase, value, low, high in by_phase[["value", "low", "high"]].itertuples():
        rows = build_series(format_phase_name(phase), **table.loc[[phase]])
        series.append(
            plot_markers(rows, "series", value_column, PHASE_COLOURS[phase], size=13).with_properties(
                error_y={"array": [high - value], "arrayminus": [value - low], "width": 8},
                hovertemplate=f"{value:.1f} ({low:.1f} - {high:.1f})<extra></extra>",
            )
        )
    return series


def _build_interval_chart(
    series: Sequence[PlottedSeries], count_labels: Sequence[str], y_title: str, title: str, credit: str
) -> Chart:
    names = [item.name for item in series]
    tick_labels = [f"{name}<br>{count_label}" for name, count_label in zip(names, count_labels, strict=True)]
    layout = {
        "xaxis": {"range": [-0.5, len(names) - 0.5], "tickvals": names, "ticktext": tick_labels},
        "yaxis": {"title": y_title, "rangemode": "tozero"},
        "showlegend": False,
    }
    credit = tr("The bars are {confidence:.0%} intervals. {credit}", confidence=CONFIDENCE, credit=credit)
    return Chart(build_table(series).round(3), build_figure(series, layout, title, credit, 360))


def _build_basin_layout() -> dict[str, Any]:
    # Shrink the plot area to these ranges. Otherwise a phone would show latitudes above 90°.
    layout = build_map_layout(LON_EDGES[[0, -1]].tolist(), LAT_EDGES[[0, -1]].tolist(), constrain="domain")
    layout["yaxis"]["constraintoward"] = "bottom"
    return layout
