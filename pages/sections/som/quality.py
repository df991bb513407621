"""The Quality and CWA classes tabs: the SOM's errors, U-matrix, stability and class agreement."""

import numpy as np
import streamlit as st

from core.arrays import Floats
from core.language import join_sentences, tr
from core.published.inflow_fcc.map_view import MapView
from core.records.storm_metadata import SPECIAL_CLASS
from core.reporting.charts import theme
from core.reporting.charts.chart import RESCALED, Chart, PlottedSeries, Trace, build_chart, build_series
from core.som.track_map import compute_u_matrix
from pages.common.widgets.charts import show_chart
from pages.common.widgets.text import show_metrics
from pages.sections.som.text import format_class_agreement, format_quality_metrics, format_stability_summary
from pages.sections.som.tile_layout import format_som_credit

_ANNOTATED_HEATMAP: Trace = {
    "type": "heatmap",
    "meta": RESCALED,
    "colorscale": [[0, "#F2F7FA"], [1, theme.RAIN]],  # Black text is legible on all of it, in both themes.
    "textfont": {"color": "black", "size": 12},
    "showscale": False,
    "xgap": 2,
    "ygap": 2,
    "hoverongaps": False,
}


def build_u_matrix_chart(som: MapView) -> Chart:
    """Plot the U-matrix: the mean distance from each cell's weights to those of its neighbours."""
    distances = compute_u_matrix(som.track_map).round(1)
    title = tr("U-matrix: the mean distance from each cell to its neighbours")
    return _build_cell_value_chart(som, distances, "mean_distance", title, (distances.min(), distances.max()))


def build_stability_chart(som: MapView) -> Chart:
    """Plot each cell's Jaccard overlap with the matching cell of maps trained with other seeds."""
    seeds = som.stability_seeds
    title = tr(
        "Overlap of each cell with its matching cell under seeds {first} to {last}",
        first=seeds[0],
        last=seeds[-1],
    )
    return _build_cell_value_chart(
        som, som.stability.jaccard_by_cell.round(2), "jaccard_overlap", title, (0, 1)
    )


def build_cwa_classes_chart(som: MapView) -> Chart:
    """Plot the number of storms by cell and by CWA track class."""
    counts = som.class_counts
    cells = counts.index.to_numpy() + 1
    columns = counts.set_axis(cells).stack().rename_axis(["cell", "cwa_class"]).reset_index(name="storms")
    heatmap = PlottedSeries(build_series(tr("Storms"), **columns), _ANNOTATED_HEATMAP).with_properties(
        x=[tr("Special") if code == SPECIAL_CLASS else code for code in counts.columns],
        y=cells,
        z=counts.where(counts > 0).to_numpy(),
        hovertemplate="%{y}, %{x}: %{z}<extra></extra>",
        texttemplate="%{z}",
        zmin=0,
    )
    layout = {
        "xaxis": {"title": tr("CWA's track class"), "type": "category", "fixedrange": True},
        "yaxis": {"title": tr("Cell"), "dtick": 1, "autorange": "reversed", "fixedrange": True},
    }
    credit = join_sentences([format_som_credit(som), tr("Classes: CWA's typhoon database.")])
    title = tr("Storms by cell and by CWA's track class")
    return build_chart([heatmap], layout, title, credit, 190 + 22 * len(cells))


def _build_cell_value_chart(
    som: MapView, values: Floats, column: str, title: str, value_range: tuple[float, float]
) -> Chart:
    """Plot one of `values` in each cell, in the SOM's layout."""
    size = som.track_map.size
    cells = np.arange(size * size) + 1
    labels = [f"#{cell}<br><b>{value:g}</b>" for cell, value in zip(cells, values, strict=True)]
    rows = build_series(title, cell=cells, **{column: values})
    heatmap = PlottedSeries(rows, _ANNOTATED_HEATMAP).with_properties(
        z=values.reshape(size, size),
        text=np.where(np.isfinite(values), labels, "").reshape(size, size),
        texttemplate="%{text}",
        hoverinfo="skip",
        zmin=value_range[0],
        zmax=value_range[1],
    )
    hidden_axis = {"visible": False, "fixedrange": True}
    layout = {"xaxis": hidden_axis, "yaxis": hidden_axis | {"autorange": "reversed"}}
    return build_chart([heatmap], layout, title, format_som_credit(som), 440)


def show_quality(som: MapView, file_name_prefix: str) -> None:
    """Show the quantisation and topographic errors, the U-matrix and the stability across seeds."""
    show_metrics(format_quality_metrics(som))
    st.caption(
        tr(
            "The quantisation error is the mean distance from a track's vector to its cell's weights. A "
            "larger map lowers it. The topographic error is the fraction of tracks whose two nearest cells "
            "are not adjacent."
        )
    )
    u_matrix_column, stability_column = st.columns(2)
    with u_matrix_column:
        show_chart(build_u_matrix_chart(som), f"{file_name_prefix} U-matrix")
        st.markdown(tr("A high value marks a border between dissimilar families of tracks."))
    with stability_column:
        with st.spinner(tr("Training the map again with other seeds")):
            chart = build_stability_chart(som)
        show_chart(chart, f"{file_name_prefix} stability")
        st.markdown(format_stability_summary(som))


def show_classes(som: MapView, file_name_prefix: str) -> None:
    """Show how the cells of `som` agree with CWA's track classes."""
    if not som.class_counts.to_numpy().any():
        st.info(tr("None of these storms has a CWA track class. Our list of classes ends in 2016."))
        return
    st.markdown(format_class_agreement(som.class_counts))
    show_chart(build_cwa_classes_chart(som), f"{file_name_prefix} CWA classes")
    st.caption(
        tr(
            "Classes 1 to 5 move west or north-west: north of Taiwan, across its north, centre and south, "
            "and south of it. Class 6 moves north along the east coast, and 7 along the west coast. Class 8 "
            "moves east or north-east through the sea to the south, and 9 does so across southern Taiwan."
        )
    )
