"""The Watch page: follows a live storm, with its feeds, inputs, issued forecasts and event file."""

import streamlit as st

from core.language import tr
from core.reporting.exports.briefing import render_briefing
from core.reporting.exports.charts import build_file_stem
from core.reporting.names import format_storm_name
from core.reporting.text.watch import format_assessment, format_watch_disclaimer
from core.workspace.watch.ages import get_watch_time
from core.workspace.watch.assessment import Assessment, assess_storm
from core.workspace.watch.records import EXAMPLE_STORM, build_example_watch
from core.workspace.workspace import Workspace
from pages.common.state import session, view, watch
from pages.common.state.notifications import report_input_errors
from pages.common.widgets.files import show_download_button
from pages.common.widgets.input_forms import show_file_form
from pages.common.widgets.input_list import show_inputs
from pages.common.widgets.text import escape_markdown
from pages.sections.watch.board import show_board, show_reservoir_state
from pages.sections.watch.feeds import find_failed_assessment, show_feed_controls, show_other_storms
from pages.sections.watch.tabs import show_event_file, show_history, show_readings, show_remarks, show_review


@report_input_errors()
def open_recorded_watch() -> None:
    """Open the bundled recorded watch at its first forecast."""
    watch.open_watch(build_example_watch())
    view.set_param("step", "1")


def assess_watched_storm(workspace: Workspace) -> Assessment | None:
    """Assess the storm of `workspace` from now on, or return None if it has no storm."""
    if workspace.log.storm is None:
        return None
    time = get_watch_time(workspace.log)
    return find_failed_assessment(workspace) or assess_storm(workspace, time, watch.build_watch_scenario)


watch.select_watch()
workspace, time_zone = watch.load_watch(), session.get_time_zone()
forecasts = [] if workspace is None else workspace.log.get_forecasts(workspace.reservoir_key)
storm_label = format_storm_name(workspace.log.storm) if workspace and workspace.log.storm else "watch"
assessment = None if workspace is None else assess_watched_storm(workspace)
has_current_forecast = bool(forecasts and assessment and not assessment.failure)
with st.container(horizontal=True, vertical_alignment="center"):
    st.header(tr("Watch"), anchor=False, width="content")
    show_feed_controls()
    if workspace and has_current_forecast:
        scenario = watch.build_watch_scenario(workspace)
        remarks = workspace.log.get_remarks(workspace.reservoir_key)
        show_download_button(
            tr("Briefing"),
            build_file_stem(scenario.storm.label, "briefing") + ".html",
            lambda: render_briefing(scenario, time_zone, forecasts, remarks),
        )
if session.get_state().is_copy and session.get_state().is_watched:
    st.caption(
        tr("This page shows the record. Your trial is on the other pages, where you can save or discard it.")
    )
show_other_storms()

forecast_number = len(forecasts)
if forecast_number > 1:
    forecast_number = view.bind_number(
        st.sidebar.number_input,
        tr("Forecast shown, of {count}", count=forecast_number),
        1,
        forecast_number,
        "step",
        forecast_number,
    )
if workspace is not None and forecast_number < len(forecasts):
    show_board(workspace, forecasts[:forecast_number], None)
elif workspace is not None and has_current_forecast:
    show_board(workspace, forecasts, assessment)
else:
    if assessment is not None and assessment.failure:
        st.error(escape_markdown(format_assessment(assessment)), icon=":material/error:")
    else:
        st.markdown(
            tr(
                "No storm is being followed. Update from the feeds, add a bulletin below, or open an event "
                "file."
            )
        )
    st.caption(escape_markdown(format_watch_disclaimer(None)))
    if workspace is not None:
        show_reservoir_state(workspace)
    if assessment is None:
        st.button(
            tr("Step through a recorded watch"), icon=":material/history:", on_click=open_recorded_watch
        )
        st.caption(tr("It follows {storm} fix by fix, with our own track forecasts.", storm=EXAMPLE_STORM))

tab_titles = {"add": tr("Add files")}
if workspace is not None:
    tab_titles |= {"type": tr("Readings"), "log": tr("Decisions and notes"), "inputs": tr("Inputs")}
if forecasts:
    tab_titles |= {"history": tr("History"), "review": tr("Review")}
tabs = view.bind_tabs(tab_titles | {"file": tr("Event file")})
active_tab = next(code for code, tab in tabs.items() if tab.open)
with tabs[active_tab]:
    if active_tab == "add":
        show_file_form(watch.edit_watch)
    elif active_tab == "file" or workspace is None:
        show_event_file(storm_label, None if workspace is None else workspace.log.entries)
    elif active_tab == "type":
        show_readings(workspace)
    elif active_tab == "log":
        show_remarks(workspace)
    elif active_tab == "inputs":
        show_inputs(workspace, watch.edit_watch)
    elif active_tab == "history":
        show_history(storm_label, forecasts)
    else:
        show_review(storm_label, workspace, forecasts)
