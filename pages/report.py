"""The Briefing and exports page: downloads of the briefing, the workbook and the track files."""

import streamlit as st

from core.errors import InputError
from core.language import tr
from core.reporting.charts.forecast import build_track_chart
from core.reporting.exports.briefing import render_briefing
from core.reporting.exports.charts import build_file_stem
from core.reporting.exports.workbook import build_workbook
from core.reporting.names import format_storm_name, translate_name
from core.reporting.text.inflow import format_forecast_basis, format_inflow_headline
from core.reporting.text.inputs import format_scenario_settings
from core.tracks.table import build_track_export_table
from core.workspace.settings import MAX_NOTE_LENGTH
from core.workspace.watch.issuing import select_watch_history
from pages.common.state import session
from pages.common.widgets.charts import show_chart
from pages.common.widgets.files import show_csv_button, show_download_button
from pages.common.widgets.hydrology import show_rain_controls
from pages.common.widgets.setting_input import show_level_input, show_setting
from pages.common.widgets.text import (
    escape_markdown,
    format_bold_lead,
    show_messages,
    show_method_expander,
    show_page_header,
)
from pages.sections.report.geojson import build_scenario_geojson

scenario, time_zone = session.get_scenario(), session.get_time_zone()
storm_label, title = format_storm_name(scenario.storm), tr("Briefing and exports")

try:
    inflow = scenario.inflow()
except InputError as error:
    show_page_header(
        title,
        escape_markdown(tr("The files do not include the inflow and the release. {reason}", reason=error)),
    )
else:
    show_rain_controls()
    show_level_input()
    summary = format_bold_lead(
        escape_markdown(format_inflow_headline(inflow, translate_name(scenario.reservoir.name), time_zone)),
        escape_markdown(format_forecast_basis(inflow, time_zone)),
    )
    show_page_header(title, summary, "Replay", "Forecast")
    show_messages(scenario.list_inflow_messages())

show_setting("note", max_chars=MAX_NOTE_LENGTH, height=70)
watch_history = select_watch_history(session.get_state().workspace, scenario)
with st.container(horizontal=True):
    show_download_button(
        tr("One-page briefing"),
        build_file_stem(storm_label, "briefing") + ".html",
        lambda: render_briefing(scenario, time_zone, *watch_history),
        "primary",
    )
    show_download_button(
        tr("Excel workbook"),
        build_file_stem(storm_label, "results") + ".xlsx",
        lambda: build_workbook(scenario, time_zone),
    )
    show_download_button(
        tr("Track and cone, GeoJSON"),
        build_file_stem(storm_label, "track and cone") + ".geojson",
        lambda: build_scenario_geojson(scenario),
    )
    show_csv_button(
        tr("Track, CSV"), f"{storm_label} track", lambda: build_track_export_table([scenario.visible_track])
    )
show_chart(build_track_chart(scenario, time_zone), f"{storm_label} report map")

if (explanation := show_method_expander()).open:
    with explanation:
        st.markdown(
            tr(
                "The briefing is one HTML file that opens without a network and prints on one A4 page. It "
                "and the workbook hold the same results as the pages, with the settings below. The track "
                "files load again on the Storm page."
            )
        )
        st.table(
            {
                name: escape_markdown(value)
                for name, value in format_scenario_settings(scenario, time_zone).items()
            }
        )
