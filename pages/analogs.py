"""The Analogs page: the past storms with the most similar tracks, and their rain and floods."""

import streamlit as st

from core.analogs.alignment import compute_warpings
from core.errors import InputError
from core.language import join_sentences, tr
from core.reporting.charts import theme
from core.reporting.names import format_storm_name, translate_name
from core.workspace.analogs import list_analog_impacts
from pages.common.state import session, view
from pages.common.widgets.charts import show_chart, show_map
from pages.common.widgets.files import show_csv_button
from pages.common.widgets.setting_input import show_setting
from pages.common.widgets.text import (
    escape_markdown,
    show_map_legend,
    show_messages,
    show_method_expander,
    show_page_header,
)
from pages.sections.analogs import charts
from pages.sections.analogs.text import (
    build_ranking_table,
    format_distance,
    format_impact_summary,
    format_ranking_table,
)

MAX_ANALOG_COUNT = 750

scenario, time_zone = session.get_scenario(), session.get_time_zone()
archive, storm_label = scenario.archive, format_storm_name(scenario.storm)
first_season, last_season = int(archive.seasons.min()), int(archive.seasons.max())
with st.sidebar:
    show_setting("analog_count", min_value=1, max_value=max(MAX_ANALOG_COUNT, scenario.analog_count))
    with st.expander(tr("Filters"), expanded=bool(scenario.analog_seasons or scenario.analog_phase)):
        if first_season < last_season:
            seasons = tuple(
                min(max(season, first_season), last_season)
                for season in scenario.analog_seasons or (first_season, last_season)
            )
            st.slider(
                tr("Seasons"),
                first_season,
                last_season,
                **session.bind_value(
                    "analog_seasons",
                    seasons,
                    lambda season_range: session.update_settings(analog_seasons=season_range),
                ),
            )
        show_setting("analog_phase")

header_container = st.container()
with st.container(horizontal=True, vertical_alignment="bottom"):
    show_setting(
        "analog_method", widget="segmented_control", options=("ahead", "default", "paper"), required=True
    )
    if scenario.analog_method != "paper":
        show_setting("analog_by_strength")
if scenario.analog_method != "ahead":
    st.caption(tr("To judge the rain and the flood, match the **path past the reservoir**."))
elif scenario.is_replay:
    st.caption(tr("This matches the real track in the two days around the closest approach."))
else:
    st.caption(tr("This matches the forecast track in the two days around the closest approach."))

try:
    search = scenario.analogs()
except InputError as error:
    with header_container:
        show_page_header(tr("Analogs"), escape_markdown(str(error)))
    st.stop()
if not search.analogs:
    with header_container:
        show_page_header(tr("Analogs"), tr("No past storm passes the filters. Widen them in the sidebar."))
    st.stop()

impacts = list_analog_impacts(scenario)
with header_container:
    nearest_text = tr(
        "The storm most like {storm} is **{analog}**, at a DTW distance of {distance}.",
        storm=escape_markdown(storm_label),
        analog=escape_markdown(format_storm_name(search.analogs[0].track)),
        distance=format_distance(search, 0),
    )
    impact_text = format_impact_summary(impacts, escape_markdown(translate_name(scenario.reservoir.name)))
    show_page_header(
        tr("Analogs"), join_sentences([nearest_text, impact_text]), "analog", "DTW", "barycentre"
    )
if scenario.analog_method != "paper":
    show_messages(search.messages)

# The selection is stored as a storm id, so that it persists when the ranks change.
storm_ids = [analog.track.storm_id for analog in search.analogs]
selected_id = view.get_param("selected")
selected_rank = storm_ids.index(selected_id) if selected_id in storm_ids else 0
selected_analog = search.analogs[selected_rank]


def select_analog(ranks: list[int]) -> None:
    """Select the analog at `ranks[0]`, unless it is already selected.

    After a map click the table's callback also runs, with the previous selection, which must be ignored.
    """
    if ranks and ranks[0] != selected_rank:
        view.set_param("selected", storm_ids[ranks[0]], "analogs")


def handle_map_click() -> None:
    """Select the analog that was clicked on the map."""
    select_analog(charts.get_clicked_ranks(st.session_state["analog_map"].selection.indices))


show_map(
    charts.build_analog_deck(scenario, selected_rank, time_zone), "analog_map", on_select=handle_map_click
)
show_map_legend(
    ({tr("The path that is matched"): theme.FORECAST} if search.method == "ahead" else {})
    | {
        tr("Analogs: matched (thick), afterwards (thin)"): theme.ANALOG,
        tr("Their mean path"): charts.MEAN_PATH_COLOUR,
        tr("Selected: {storm}", storm=format_storm_name(selected_analog.track)): theme.LIMIT,
    }
)

st.session_state["analog_table"] = {"selection": {"rows": [selected_rank]}}
st.dataframe(
    format_ranking_table(search, impacts),
    hide_index=True,
    placeholder="",
    key="analog_table",
    on_select=lambda: select_analog(st.session_state["analog_table"].selection.rows),
    selection_mode="single-row",
)
show_csv_button(
    tr("Ranking as CSV"),
    f"{storm_label} analogs {search.method}",
    lambda: build_ranking_table(search, impacts),
)

floods_tab, rain_tab, warping_tab = view.bind_tabs(
    {
        "floods": tr("Their floods"),
        "rain": tr("Their rain"),
        "warping": tr("Warping path of the selected storm"),
    }
).values()
try:
    if floods_tab.open:
        with floods_tab:
            show_chart(
                charts.build_analog_floods_chart(scenario, impacts, selected_rank, time_zone),
                f"{storm_label} analog floods",
            )
            st.caption(
                tr(
                    "Each curve is a smooth fit to a past flood, moved to this storm's closest approach. "
                    "Analogs that brought no flood, or have no record, have no curve: the table lists them "
                    "all."
                )
            )
    if rain_tab.open:
        with rain_tab:
            show_chart(charts.build_analog_rain_chart(scenario, impacts), f"{storm_label} analog rain")
except InputError as error:  # The analogs are still valid without an inflow forecast.
    st.info(escape_markdown(str(error)))
if warping_tab.open:
    with warping_tab:
        for warping_path in compute_warpings(search, selected_analog):
            show_chart(
                charts.build_warping_chart(warping_path, search, selected_analog),
                f"{storm_label} warping {selected_analog.track.label} {warping_path.quantity}",
            )

with show_method_expander():
    st.latex(r"D(i,j) = d(i,j) + \min\{D(i-1,j),\ D(i,j-1),\ D(i-1,j-1)\}")
    st.markdown(
        tr(
            "DTW pairs each fix $i$ of this storm with one or more fixes $j$ of a past storm, in order, so "
            "that the sum of the cost $d$ is minimised. The warping path above draws that pairing for the "
            "selected storm."
        )
    )
    method_descriptions = (
        tr(
            "**Path past the reservoir** and **Last 48 h** let the match start and end anywhere on the "
            "past track, with $d$ the squared distance. The result is close to the typical distance "
            "between the tracks, in km."
        ),
        tr("With **strength and size**, 20 hPa or a gale radius 1.5 times as large counts as much as 50 km."),
        tr(
            "**As in the track paper** matches the track so far with whole past tracks, for latitude and "
            "longitude separately, with $d = |a - b|$. That favours short-lived storms."
        ),
        tr(
            "Storms that were active within five days of this one are excluded. Later seasons are searched "
            "too."
        ),
    )
    st.markdown("\n".join(f"- {description}" for description in method_descriptions))
