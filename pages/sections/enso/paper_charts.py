"""Charts of the ENSO paper's methods: tri-plots, the Markov model, Isomap and the error tables."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from core.arrays import Floats
from core.enso.episodes import EL_NINO, LA_NINA
from core.enso.groups import StormGroup, is_warm
from core.language import Message, tr
from core.published.enso_triplots.ssvm import Ssvm
from core.published.enso_triplots.triplot import BoxCounts, PairCountPlot
from core.reporting.charts import theme
from core.reporting.charts.chart import (
    Chart,
    PlottedSeries,
    build_chart,
    build_figure,
    build_series,
    build_table,
    plot_grid,
    plot_markers,
    plot_series,
)
from core.reporting.text.enso import format_episode_name, format_phase_name
from pages.sections.enso.charts import DIVERGING_COLOUR_SCALE, PHASE_COLOURS

_SYMBOLS = {EL_NINO: "circle", LA_NINA: "diamond"}
_SHADING_POINTS, _SHADING_MARGIN = 70, 0.08
_HISTOGRAM_BINS = 25
_LABEL_OFFSET_PX = 45
# By quantity of the Markov model: the chart title, the axis title, and the axis limit in degrees.
_CHANGE_HISTOGRAMS = {
    "pace": (Message("Changes of pace"), Message("Change of pace in 6 h, °"), 1.25),
    "heading": (Message("Changes of heading"), Message("Change of heading in 6 h, °"), 62.5),
}
_ERROR_LINES = {
    "paper_printed": (Message("Printed"), {"color": theme.MEASURED}),
    "paper_ten_fold": (Message("Our run, ten-fold"), {"color": theme.PUBLISHED, "dash": "dot"}),
    "paper_episode_out": (Message("Our run, episode held out"), {"color": theme.PUBLISHED}),
}


def build_triplot_chart(
    counts: BoxCounts, groups: Sequence[StormGroup], first_index: int, second_index: int, credit: str
) -> Chart:
    """Plot the self-plots and the cross-plot of two of `groups`, each with its fitted line."""
    first_name, second_name = (format_episode_name(groups[index]) for index in (first_index, second_index))
    series = []
    for index, name, symbol in (
        (first_index, first_name, "circle"),
        (second_index, second_name, "diamond-open"),
    ):
        colour = PHASE_COLOURS[groups[index].episode.phase]
        series += _plot_pair_counts(name, counts.compute_self_plot(index), colour, symbol)
    cross_plot = counts.compute_cross_plot(first_index, second_index)
    series += _plot_pair_counts(tr("Cross-plot"), cross_plot, theme.PUBLISHED, "x")
    layout = {"xaxis_title": tr("log r (cell side)"), "yaxis_title": tr("log of the pairs that share a cell")}
    title = tr("Self-plots and cross-plot of {first} and {second}", first=first_name, second=second_name)
    return Chart(build_table(series).round(4), build_figure(series, layout, title, credit, 440))


def build_self_plot_fits_chart(
    counts: BoxCounts, groups: Sequence[StormGroup], labelled_indices: Collection[int], credit: str
) -> Chart:
    """Plot the slope and the intercept of each group's self-plot.

    Only the groups at `labelled_indices` are annotated, because labels for all would overlap.
    """
    lines, annotations = counts.fit_self_plot_lines(), []
    for index in labelled_indices:
        slope, intercept = lines.iloc[index]
        offset_px = _LABEL_OFFSET_PX * (1 if slope < lines["slope"].mean() else -1)
        label = {"text": format_episode_name(groups[index]), "ax": offset_px, "arrowcolor": theme.FAINT}
        annotations.append({"x": slope, "y": intercept, **label})
    layout = {
        "xaxis_title": tr("Slope (dimension)"),
        "yaxis_title": tr("Intercept"),
        "annotations": annotations,
    }
    title = tr("The slope and intercept of every episode's self-plot")
    return build_chart(_plot_groups(lines, groups, 2), layout, title, credit, 440)


def build_isomap_chart(
    points: Floats,
    parts: Sequence[StormGroup],
    dimension_count: int,
    svm: Ssvm | None,
    settings_label: str,
    credit: str,
) -> Chart:
    """Plot the first `dimension_count` (2 or 3) Isomap axes of `points`, which has a row per episode part.

    In two dimensions, `svm` adds its decision function as shading.
    """
    coordinates = pd.DataFrame(points).rename(columns=lambda index: f"axis_{index + 1}")
    markers = _plot_groups(coordinates, parts, dimension_count)
    shading = [] if svm is None else [_plot_decision_values(points[:, :2], svm)]
    layout: dict[str, Any] = {
        f"{axis}axis_title": tr("Isomap axis {number}", number=number)
        for number, axis in enumerate("xyz"[:dimension_count], 1)
    }
    if dimension_count == 3:
        layout = {"scene": layout | {"aspectmode": "cube", "camera_eye": dict.fromkeys("xyz", 1.6)}}
    title = tr("Isomap of the episodes' parts: {settings}", settings=settings_label)
    # The shading is drawn first, but its thousands of rows come last in the table.
    figure = build_figure([*shading, *markers], layout, title, credit, 460)
    return Chart(build_table([*markers, *shading]), figure)


def build_distance_matrix_chart(
    distances: Floats, parts: Sequence[StormGroup], settings_label: str, credit: str
) -> Chart:
    """Draw the matrix `distances` as a heat map, with the El Niño parts first.

    A measure that separates the phases gives two dark blocks on the diagonal.
    """
    order = np.argsort(~is_warm(parts), kind="stable")
    names, el_nino_count = [format_episode_name(parts[i]) for i in order], int(is_warm(parts).sum())
    rows = build_series(
        tr("Distance"),
        part=np.repeat(names, len(names)),
        other_part=names * len(names),
        distance=distances[np.ix_(order, order)].ravel(),
    )
    heatmap = plot_grid(rows, "other_part", "part", "distance", len(names)).with_properties(
        zmin=0,
        zmax=np.quantile(distances, 0.95),
        colorscale="Cividis",
        colorbar={"thickness": 12},
        hovertemplate="%{x}<br>%{y}<br>%{z:.3f}<extra></extra>",
    )
    tick_values = [names[el_nino_count // 2], names[(el_nino_count + len(names)) // 2]]
    axis = {"tickvals": tick_values, "ticktext": [format_phase_name(EL_NINO), format_phase_name(LA_NINA)]}
    layout = {"xaxis": axis, "yaxis": axis | {"autorange": "reversed", "tickangle": -90}}
    title = tr("Distances between the parts: {settings}", settings=settings_label)
    chart = build_chart([heatmap], layout, title, credit, 460)
    boundary, divider_style = el_nino_count - 0.5, {"color": "white", "width": 1.5}
    chart.figure.add_vline(boundary, line=divider_style).add_hline(boundary, line=divider_style)
    return chart


def build_motion_changes_chart(changes: Mapping[str, Floats], quantity: str, credit: str) -> Chart:
    """Plot a histogram per phase of the 6-hour changes in `quantity` ("pace" or "heading"), in degrees.

    The Markov model assumes that these changes are normally distributed.
    """
    title, axis_title, limit_deg = _CHANGE_HISTOGRAMS[quantity]
    edges = np.linspace(-limit_deg, limit_deg, _HISTOGRAM_BINS + 1)
    series = []
    for phase, values in changes.items():
        name = f"{format_phase_name(phase)}, σ = {values.std():.2f}°"
        percent = 100 * np.histogram(values, edges)[0] / len(values)
        rows = build_series(name, change_deg=(edges[1:] + edges[:-1]) / 2, steps_percent=percent).round(3)
        line_style = {"color": PHASE_COLOURS[phase], "shape": "hvh"}
        series.append(plot_series(rows, "change_deg", "steps_percent", mode="lines", line=line_style))
    layout = {"xaxis_title": str(axis_title), "yaxis_title": tr("% of steps")}
    return build_chart(series, layout, str(title), credit, 340)


def build_published_errors_chart(errors: pd.DataFrame, prefix: str, setting: str, title: str) -> Chart:
    """Plot the published and the reproduced test errors against the hyperparameter `setting`.

    `errors` has a row per method and a column per case. The plotted methods are those whose code is `prefix`
    followed by a value of `setting`.
    """
    method_errors = errors[errors.index.str.fullmatch(rf"{prefix}[\d.]+")]
    method_errors = method_errors.rename(index=lambda method: float(method.removeprefix(prefix))).sort_index()

    def plot_errors(name: str, test_error: object, line_style: dict[str, str]) -> PlottedSeries:
        rows = build_series(name, setting=method_errors.index, test_error=test_error)
        return plot_series(rows, "setting", "test_error", mode="lines", line=line_style)

    series = [
        plot_errors(str(name), method_errors[case].to_numpy(), line_style)
        for case, (name, line_style) in _ERROR_LINES.items()
    ]
    majority_error = errors.at["majority", "paper_ten_fold"]
    series.append(plot_errors(tr("Always El Niño"), majority_error, {"color": theme.FAINT, "dash": "dash"}))
    layout = {"xaxis_title": setting, "yaxis": {"title": tr("Test error"), "rangemode": "tozero"}}
    credit = tr("Printed: Tseng, Pao and Faloutsos (2010). Our run: NOAA IBTrACS and the ONI")
    return build_chart(series, layout, title, credit, 380)


def _plot_pair_counts(name: str, plot: PairCountPlot, colour: str, symbol: str) -> list[PlottedSeries]:
    """Plot the points of `plot` and its fitted line."""
    point_rows = build_series(name, log_radius=plot.log_radius, log_pairs=plot.log_pairs)
    fit_rows = build_series(
        tr("{name}, fitted line", name=name),
        log_radius=plot.log_radius,
        log_pairs=plot.intercept + plot.slope * plot.log_radius,
        slope=plot.slope,
        intercept=plot.intercept,
    )
    tooltip = tr("Slope {slope:.2f}, intercept {intercept:.2f}", slope=plot.slope, intercept=plot.intercept)
    fit = plot_series(fit_rows, "log_radius", "log_pairs", mode="lines", line={"color": colour, "width": 1.5})
    return [
        plot_markers(point_rows, "log_radius", "log_pairs", colour, symbol=symbol, size=9),
        fit.with_properties(showlegend=False, hovertemplate=f"{tooltip}<extra></extra>"),
    ]


def _plot_decision_values(points: Floats, svm: Ssvm) -> PlottedSeries:
    """Shade the decision function of `svm` around the 2-D `points`, with a contour at its boundary."""
    margin = _SHADING_MARGIN * np.ptp(points, axis=0).max()
    x, y = np.linspace(points.min(axis=0) - margin, points.max(axis=0) + margin, _SHADING_POINTS).T
    grid = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    decisions = svm.compute_decision_values(grid).clip(-1, 1)
    rows = build_series(tr("The SVM's decision"), axis_1=grid[:, 0], axis_2=grid[:, 1], decision=decisions)
    contour = plot_grid(rows, "axis_1", "axis_2", "decision", _SHADING_POINTS, type="contour")
    return contour.with_properties(
        z=contour.properties["z"].astype(np.float32),  # Halves the payload.
        contours={"start": 0, "end": 0, "size": 1, "coloring": "heatmap"},
        zmin=-3,
        zmax=3,
        colorscale=DIVERGING_COLOUR_SCALE,
        line_color=theme.MEASURED,
        showscale=False,
        hoverinfo="skip",
    )


def _plot_groups(
    points: pd.DataFrame, groups: Sequence[StormGroup], dimension_count: int
) -> list[PlottedSeries]:
    """Plot a marker per group at the first `dimension_count` columns of `points`, with a series per phase."""
    x, y, *other_columns = points.columns
    episodes = np.array([format_episode_name(group) for group in groups])
    series = []
    for phase, in_phase in ((EL_NINO, is_warm(groups)), (LA_NINA, ~is_warm(groups))):
        rows = build_series(format_phase_name(phase), episode=episodes[in_phase], **points[in_phase])
        size = 4 if dimension_count == 3 else 9
        markers = plot_markers(rows, x, y, PHASE_COLOURS[phase], symbol=_SYMBOLS[phase], size=size)
        if dimension_count == 3:
            markers = markers.with_properties(type="scatter3d", z=rows[other_columns[0]])
        series.append(markers.with_properties(hovertext=rows["episode"], hoverinfo="text"))
    return series
