"""The SOM's tiled chart, and the floods of the selected cell."""

import streamlit as st

from core.language import tr
from core.published.inflow_fcc.map_view import MapView
from core.som.fcc import SCHEMES
from pages.common.state import session, view
from pages.common.widgets.charts import show_chart
from pages.common.widgets.files import show_csv_button
from pages.common.widgets.text import format_glossary
from pages.sections.som.cell_charts import build_cell_fcc_chart
from pages.sections.som.charts import build_som_fcc_chart, build_som_tracks_chart, build_som_weights_chart
from pages.sections.som.text import (
    SCHEME_NAMES,
    build_flood_table,
    format_cell_range_table,
    format_flood_table,
)

DEFAULT_SCHEME = 3


def show_tiles(som: MapView, chart_kind: str, file_name_prefix: str) -> None:
    """Show the tiles of `chart_kind` ("tracks", "weights" or "fccs"), and the selected cell's floods.

    `file_name_prefix` starts the names of the downloads.
    """
    scheme = view.bind_choice(
        st.sidebar.radio,
        tr("Duration scheme"),
        SCHEMES,
        "scheme",
        DEFAULT_SCHEME,
        captions=[str(SCHEME_NAMES[scheme]) for scheme in SCHEMES],
    )
    cell, chart_key = _get_selected_cell(som), f"som_{chart_kind}"

    def handle_click() -> None:
        for point in st.session_state[chart_key].selection.points:
            _select_cell(som, point["customdata"][0] - 1)

    if chart_kind == "fccs":
        chart, file_name_suffix = build_som_fcc_chart(som, scheme, cell), f"FCCs scheme {scheme}"
    else:
        build_chart = build_som_tracks_chart if chart_kind == "tracks" else build_som_weights_chart
        chart, file_name_suffix = build_chart(som, cell), chart_kind
    show_chart(
        chart,
        f"{file_name_prefix} {file_name_suffix}",
        key=chart_key,
        on_select=handle_click,
        selection_mode="points",
    )

    st.selectbox(
        tr("Floods of cell (or click one above)"),
        range(1, len(som.floods) + 1),
        width=260,
        help=format_glossary("TP, QP, TD"),
        **session.bind_value("som_cell", cell + 1, lambda number: _select_cell(som, number - 1)),
    )
    _show_cell(som, cell, scheme, chart_kind, f"{file_name_prefix} cell {cell + 1}")
    if chart_kind == "fccs":
        st.markdown(tr("**The range of TP, QP and TD in each cell**"))
        st.dataframe(format_cell_range_table(som, scheme), hide_index=True, height="content")


def _show_cell(som: MapView, cell: int, scheme: int, chart_kind: str, file_name_prefix: str) -> None:
    table = build_flood_table(som.floods[cell], som.model, scheme)
    if table.empty:
        st.info(
            tr(
                "No other recorded flood falls in this cell. The published method then takes the floods of "
                "the nearest cells that have one."
            )
        )
        return
    st.dataframe(format_flood_table(table), hide_index=True, placeholder="")
    show_csv_button(tr("Floods as CSV"), f"{file_name_prefix} floods scheme {scheme}", lambda: table)
    if chart_kind == "fccs":
        show_chart(build_cell_fcc_chart(som, cell, scheme), f"{file_name_prefix} FCCs scheme {scheme}")


def _get_selected_cell(som: MapView) -> int:
    """Return the storm's cell, unless the user has selected another since the storm's cell last changed."""
    storm_cell = _get_storm_cell(som)
    cells_by_parameter = {f"{cell + 1}-{storm_cell + 1}": cell for cell in range(len(som.floods))}
    return cells_by_parameter.get(view.get_param("cell") or "", storm_cell)


def _select_cell(som: MapView, cell: int) -> None:
    storm_cell = _get_storm_cell(som)
    view.set_param("cell", None if cell == storm_cell else f"{cell + 1}-{storm_cell + 1}")


def _get_storm_cell(som: MapView) -> int:
    return (som.match and som.match.cell) or 0
