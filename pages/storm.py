"""The Storm page: the selected storm's track, and the tabs that select, upload, edit or animate a storm."""

import streamlit as st

from core.language import tr
from core.reporting.charts.forecast import build_scenario_deck, build_scenario_legend
from core.reporting.charts.storm import build_intensity_chart
from core.reporting.names import format_storm_name, translate_name
from core.reporting.text.past_floods import build_flood_table, format_storm_outcome
from core.reporting.text.storm import format_approach_metric, format_storm_location, format_storm_metrics
from core.workspace.catalogue import find_hidden_storm_ids
from core.workspace.comparisons import list_successive_scenarios
from core.workspace.views import get_visible_history
from pages.common.state import session, storms, view
from pages.common.state.notifications import report_input_errors
from pages.common.widgets import examples
from pages.common.widgets.charts import show_chart, show_map
from pages.common.widgets.text import (
    escape_markdown,
    show_map_legend,
    show_method_expander,
    show_metrics,
    show_page_header,
)

scenario = session.get_scenario()
reservoir = scenario.reservoir
time_zone = session.get_time_zone()
history = scenario.history
storm_label = format_storm_name(scenario.storm)

location_text = format_storm_location(
    history, translate_name(reservoir.name), reservoir.lat, reservoir.lon, time_zone
)
show_page_header(tr("Storm"), f"**{escape_markdown(location_text)}**", "issue time")
show_map(build_scenario_deck(scenario, time_zone), "storm_map", 380)
show_map_legend(build_scenario_legend(scenario))
show_metrics(format_approach_metric(scenario, time_zone) | format_storm_metrics(history))
if scenario.observed_outcome is not None:
    outcome_text = tr(
        "What happened at {reservoir} · {outcome}",
        reservoir=translate_name(reservoir.name),
        outcome=format_storm_outcome(scenario.observed_outcome.record, reservoir.model),
    )
    st.caption(escape_markdown(outcome_text))

examples_tab, floods_tab, upload_tab, editor_tab, inputs_tab, live_tab, animation_tab = view.bind_tabs(
    {
        "examples": tr("Worked examples"),
        "floods": tr("Past floods"),
        "upload": tr("Upload a track"),
        "type": tr("Type or edit fixes"),
        "inputs": tr("Inputs"),
        "live": tr("Live from CWA"),
        "play": tr("Play"),
    },
    "storm_tab",
).values()
with examples_tab:
    examples.show_example_buttons()
if floods_tab.open:
    with floods_tab:
        records, table = build_flood_table(reservoir.model, find_hidden_storm_ids(scenario))

        @report_input_errors()
        def select_flood() -> None:
            """Select the storm of the row that was clicked in the flood table."""
            for row in st.session_state["flood_list"].selection.rows:
                storms.select_track(records[row].track)

        st.caption(tr("Pick a row to follow that storm."))
        st.dataframe(
            table, hide_index=True, key="flood_list", on_select=select_flood, selection_mode="single-row"
        )
# Each tab's modules are imported when it opens, to reduce the page's load time.
if upload_tab.open:
    with upload_tab:
        from pages.common.widgets.track_upload import show_storm_upload

        show_storm_upload()
if editor_tab.open:
    with editor_tab:
        from pages.sections.storm.fix_editor import show_fix_editor

        show_fix_editor()
if inputs_tab.open:
    with inputs_tab:
        from pages.sections.storm.inputs import show_storm_inputs

        show_storm_inputs()
if live_tab.open:
    with live_tab:
        from pages.sections.storm.inputs import show_watch_link

        show_watch_link()
if animation_tab.open:
    with animation_tab:
        from pages.sections.storm.animation import build_animation_chart

        if successive_scenarios := list_successive_scenarios(scenario):
            with st.spinner(tr("Forecasting from each issue time")):
                chart = build_animation_chart(scenario, successive_scenarios, time_zone)
            show_chart(chart, f"{storm_label} forecast by forecast")
        else:
            st.info(tr("The animation needs at least six hours of track. Add a fix, or pick another storm."))

if (explanation := show_method_expander()).open:
    with explanation:
        st.markdown(
            tr(
                "A track is a storm's centre every few hours. In Forecast mode, **Now** in the sidebar "
                "hides all that came later, and every page follows this storm and that time. The **gale "
                "radius** is how far from the centre the wind reaches about 15 m/s; agencies measure it "
                "differently."
            )
        )
        st.markdown(
            tr(
                "Colours show the wind speed. Where a fix has only a pressure $p$ in hPa, its wind in m/s "
                "comes from Atkinson and Holliday's relation:"
            )
        )
        st.latex(r"v = 0.88 \times 3.447\,(1010 - p)^{0.644}")
        show_chart(build_intensity_chart(get_visible_history(scenario), time_zone), f"{storm_label} strength")
