"""Reproductions of the inflow paper's Figures 1 to 6."""

import streamlit as st

from core.inflow.model import InflowModel
from core.language import tr
from core.published.inflow_fcc.map_view import MapSettings, build_map_view
from core.published.inflow_fcc.reported_values import REPORTED_STORMS
from core.tracks.embedded import load_embedded_archive
from pages.common.state import view
from pages.common.widgets.charts import show_chart
from pages.sections.som.charts import (
    build_som_fcc_chart,
    build_som_tracks_chart,
    build_som_weights_chart,
    build_track_vector_chart,
)
from pages.sections.som.text import format_cell_range_table

FIGURE_NUMBERS = range(1, 7)
FIRST_FCC_FIGURE = 4


def show_maps(model: InflowModel) -> None:
    """Show the figure selector, and the selected figure reproduced from `model`."""
    figure_number = view.bind_choice(
        st.pills,
        tr("Figure of the paper"),
        FIGURE_NUMBERS,
        "figure",
        1,
        format_func=lambda figure_number: tr("Figure {number}", number=figure_number),
        required=True,
    )
    file_name = f"Inflow paper figure {figure_number}"
    if figure_number == 1:
        st.markdown(
            tr(
                "The paper shows how one track becomes a vector. Our zone, weights and number of squares "
                "are the same. The paper splits squares where tracks are dense, and gives no exact rule. We "
                "split where tracks are dense and near the catchment. The paper's text does not name its "
                "example, so we draw Soulik."
            )
        )
        example_track = load_embedded_archive().find(REPORTED_STORMS["soulik"].label)
        show_chart(build_track_vector_chart(model.grid, example_track), file_name)
        return

    floods_only = view.bind_toggle(
        st.toggle, tr("Train only on storms with a flood, as the paper does"), "floods_only"
    )
    som = build_map_view(model, MapSettings(storms="floods" if floods_only else "all"))
    if figure_number < FIRST_FCC_FIGURE:
        st.markdown(
            tr(
                "The paper shows the weights (Figure 2) and the tracks (Figure 3) of a 4 × 4 map of its 87 "
                "training floods. It gives no seed, and we do not have its list of floods. So our cells "
                "have different numbers and positions, and only the families of tracks can be compared."
            )
        )
        show_chart(
            build_som_weights_chart(som) if figure_number == 2 else build_som_tracks_chart(som), file_name
        )
    else:
        scheme = figure_number - FIRST_FCC_FIGURE + 1
        st.markdown(
            tr(
                "The paper's Figures 4, 5 and 6 show the FCCs of each cell under schemes 1, 2 and 3, from "
                "measured hours. Ours are smooth fits, and the dotted ones are rebuilt from daily records. "
                "The table below gives each cell's TP, QP and TD."
            )
        )
        show_chart(build_som_fcc_chart(som, scheme), file_name)
        st.dataframe(format_cell_range_table(som, scheme), hide_index=True, height="content")
