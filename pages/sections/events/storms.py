"""The Storms tab: a table, a map and a scatter plot with common filters and one selection of storms."""

from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd
import streamlit as st

from core.language import Message, tr
from core.reporting.charts import theme
from core.reporting.text.enso import format_phase_name
from core.reporting.text.events import (
    EVENT_AXES,
    EVENT_HEADERS,
    PEAK_GROUPS,
    build_event_table,
    format_cwa_class,
)
from core.reservoir.reservoir import Reservoir
from core.tracks.approach import MAX_RAIN_DISTANCE_KM
from core.workspace.catalogue import CATALOGUE_COLUMNS
from pages.common.state import session, view
from pages.common.widgets.charts import show_chart, show_map
from pages.common.widgets.files import show_csv_button
from pages.common.widgets.text import escape_markdown, format_glossary, show_map_legend
from pages.sections.compare.selection import MAX_COMPARED_STORMS, open_comparison
from pages.sections.events.charts import PEAK_MARKERS, build_events_deck, build_events_scatter_chart

MAX_SELECTED_STORMS = 100  # Their ids must fit in a URL.
_FILTER_WIDTH_PX = 150
# All columns at once would be twice as wide as the page.
_COLUMN_GROUPS = {
    "peak": (
        Message("Peak"),
        (
            "closest_km",
            "rain_mm",
            "peak_cms",
            "peak_kind",
            "peak_low_cms",
            "peak_high_cms",
            "return_period_y",
        ),
    ),
    "volume": (Message("Volume"), ("rain_mm", "volume_million_m3", "volume_kind", "runoff_ratio", "outcome")),
    "storm": (
        Message("Storm"),
        ("wind_ms", "pressure_hpa", "gale_radius_km", "cwa_class", "som_cell", "enso_phase", "peak_cms"),
    ),
}
_COLUMN_FORMATS = {"return_period_y": "%.1f", "volume_million_m3": "%.1f", "runoff_ratio": "%.2f"}


def show_storms(reservoir: Reservoir, all_events: pd.DataFrame) -> None:
    """Show the filters, map, scatter plot and table for `all_events`, which has one row per storm."""
    events = _show_filters(all_events)
    if events.empty:
        st.info(tr("No storm passes all these filters. Remove a filter."))
        return
    map_column, scatter_column = st.columns(2)
    selected_ids = _show_selection_controls(
        dict(zip(all_events["storm_id"].tolist(), all_events["label"].tolist(), strict=True))
    )
    with map_column:
        _show_event_map(events, selected_ids, reservoir)
    with scatter_column:
        _show_scatter_plot(events, selected_ids, reservoir)
    _show_event_table(events, selected_ids)
    st.caption(
        tr(
            "{count:,} of {total:,} storms. Click a column's name to sort.",
            count=len(events),
            total=len(all_events),
        )
    )
    show_csv_button(
        tr("Table as CSV"), f"{reservoir.name} events", lambda: events[CATALOGUE_COLUMNS].convert_dtypes()
    )


def _show_filters(events: pd.DataFrame) -> pd.DataFrame:
    """Show the filter widgets, and return the rows of `events` that match them."""
    filter_specs: list[tuple[str, str, Callable[[Any], str], str | None]] = [
        ("month", "months", str, None),
        ("cwa_class", "classes", format_cwa_class, _format_class_help()),
        ("som_cell", "cells", str, format_glossary("SOM")),
        ("enso_phase", "phases", format_phase_name, None),
    ]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        within_km = view.bind_number(
            st.slider,
            tr("Came within, km"),
            0,
            MAX_RAIN_DISTANCE_KM,
            "within",
            MAX_RAIN_DISTANCE_KM,
            step=25,
            width=_FILTER_WIDTH_PX,
        )
        mask = events["closest_km"] <= within_km
        for column, parameter_name, format_option, help_text in filter_specs:
            options = sorted(
                int(value) if column == "som_cell" else value
                for value in events[column].dropna().unique().tolist()
            )
            selected_values = view.bind_choices(
                st.multiselect,
                str(EVENT_AXES[column]),
                options,
                parameter_name,
                format_func=format_option,
                help=help_text,
                placeholder=tr("All"),
                width=_FILTER_WIDTH_PX,
            )
            if selected_values:
                mask &= events[column].isin(selected_values)
        if view.bind_toggle(st.toggle, tr("Floods only"), "floods"):
            mask &= events["outcome"] == "flood"
    return events[mask]


def _format_class_help() -> str:
    return tr(
        "CWA's classes of the tracks that struck Taiwan. 1 to 5 move west, from north to south. 6 and 7 move "
        "north along the east and the west coast. 8 and 9 move east or north-east across the south. "
        "They are listed here up to 2016, with gaps."
    )


def _show_selection_controls(labels: dict[str, str]) -> list[str]:
    """Show the multiselect and the Open and Compare buttons, and return the selected storm ids."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        selected_ids = view.bind_choices(
            st.multiselect,
            tr("Selected storms"),
            labels,
            "picked",
            format_func=labels.__getitem__,
            placeholder=tr("Click a dot, tick a row, or type a name"),
        )
        label = tr("Open {storm}", storm=labels[selected_ids[-1]]) if selected_ids else tr("Open")
        if st.button(
            escape_markdown(label), key="open_storm", disabled=not selected_ids, icon=":material/open_in_new:"
        ):
            session.select_storm(selected_ids[-1])
            st.switch_page("pages/inflow.py")
        if st.button(
            tr("Compare"),
            key="compare_storms",
            disabled=not 2 <= len(selected_ids) <= MAX_COMPARED_STORMS,
            help=tr("Select from 2 to {maximum} storms.", maximum=MAX_COMPARED_STORMS),
            icon=":material/compare_arrows:",
        ):
            open_comparison(selected_ids)
    return selected_ids


def _save_selection(storm_ids: Iterable[str]) -> None:
    latest_ids = list(dict.fromkeys(storm_ids))[-MAX_SELECTED_STORMS:]
    view.set_param("picked", view.join_url_values(latest_ids) or None, "events")


def _show_event_map(events: pd.DataFrame, selected_ids: list[str], reservoir: Reservoir) -> None:
    def handle_click() -> None:
        layers = st.session_state["event_map"].selection.objects.values()
        _save_selection([*selected_ids, *(dot["storm_id"] for dots in layers for dot in dots)])

    show_map(build_events_deck(events, selected_ids, reservoir), "event_map", 500, on_select=handle_click)
    legend_colours = {str(PEAK_GROUPS[kind]): marker["color"] for kind, marker in PEAK_MARKERS.items()}
    show_map_legend(legend_colours | {tr("Selected"): theme.LIMIT})
    st.caption(tr("Each dot is where a storm came closest. A larger dot is a higher peak inflow."))


def _show_scatter_plot(events: pd.DataFrame, selected_ids: list[str], reservoir: Reservoir) -> None:
    def handle_click() -> None:
        points = st.session_state["event_scatter"].selection.points
        ids_by_trace = [rows["storm_id"] for _, rows in chart.table.groupby("series", sort=False)]
        clicked_ids = [ids_by_trace[point["curve_number"]].iloc[point["point_index"]] for point in points]
        _save_selection([*selected_ids, *clicked_ids])

    with st.container(horizontal=True):
        y = _select_axis(tr("Plot"), "y", "peak_cms")
        x = _select_axis(tr("Against"), "x", "rain_mm")
    chart = build_events_scatter_chart(events, x, y, selected_ids, reservoir.model)
    if chart.table.empty:
        st.info(tr("None of these storms has both values."))
    else:
        show_chart(
            chart,
            f"{reservoir.name} events {y} by {x}",
            key="event_scatter",
            on_select=handle_click,
            selection_mode="points",
        )


def _select_axis(label: str, parameter_name: str, default: str) -> str:
    return view.bind_choice(
        st.selectbox,
        label,
        EVENT_AXES,
        parameter_name,
        default,
        format_func=lambda axis: str(EVENT_AXES[axis]),
    )


def _show_event_table(events: pd.DataFrame, selected_ids: list[str]) -> None:
    listed_ids = events["storm_id"].tolist()

    def handle_row_selection() -> None:
        checked_ids = {listed_ids[row] for row in st.session_state["event_table"].selection.rows}
        retained_ids = [
            storm_id for storm_id in selected_ids if storm_id in checked_ids or storm_id not in listed_ids
        ]
        _save_selection([*retained_ids, *sorted(checked_ids)])

    group = view.bind_choice(
        st.radio,
        tr("Columns"),
        _COLUMN_GROUPS,
        "columns",
        "peak",
        format_func=lambda code: str(_COLUMN_GROUPS[code][0]),
        horizontal=True,
    )
    columns: dict[str, Any] = {
        column: st.column_config.NumberColumn(str(header), format=_COLUMN_FORMATS.get(column, "%,d"))
        if pd.api.types.is_numeric_dtype(events[column])
        else str(header)
        for column, header in EVENT_HEADERS.items()
    }
    columns["label"] = st.column_config.TextColumn(str(EVENT_HEADERS["label"]), pinned=True, width=170)
    columns["date"] = st.column_config.DateColumn(str(EVENT_HEADERS["date"]), format="YYYY-MM-DD")
    selected_rows = [listed_ids.index(storm_id) for storm_id in selected_ids if storm_id in listed_ids]
    st.session_state["event_table"] = {"selection": {"rows": selected_rows}}
    st.dataframe(
        build_event_table(events),
        hide_index=True,
        column_config=columns,
        column_order=("label", "date", *_COLUMN_GROUPS[group][1]),
        placeholder="",
        key="event_table",
        on_select=handle_row_selection,
    )
