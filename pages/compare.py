"""The Compare storms page: the inflow, tracks and warnings of several storms."""

import streamlit as st

from core.language import tr
from core.reporting.charts.storm import build_storms_chart
from core.reporting.names import format_storm_name
from core.tracks.archive import mask_concurrent_spans
from core.workspace.comparisons import build_comparison_scenario
from pages.common.state import registry, session
from pages.common.widgets import hydrology
from pages.common.widgets.charts import show_chart
from pages.common.widgets.files import show_csv_button
from pages.common.widgets.text import (
    escape_markdown,
    format_bold_lead,
    show_method_expander,
    show_page_header,
)
from pages.sections.compare.charts import build_comparison_chart
from pages.sections.compare.selection import show_storm_selector
from pages.sections.compare.text import (
    build_comparison_table,
    format_comparison_basis,
    format_comparison_headline,
    format_comparison_table,
)

scenario = session.get_scenario()
reservoir = scenario.reservoir
header_container = st.container()
other_tracks = [track for track in show_storm_selector(scenario) if track is not scenario.storm]
if scenario.observed_outcome is None:
    concurrent_tracks = [
        track
        for track in other_tracks
        if mask_concurrent_spans(track.time[0], track.time[-1], scenario.storm)
    ]
    other_tracks = [track for track in other_tracks if track not in concurrent_tracks]
    for track in concurrent_tracks:
        exclusion_text = tr(
            "{storm} is excluded, because its record would reveal the outcome of this forecast.",
            storm=format_storm_name(track),
        )
        st.caption(escape_markdown(exclusion_text))
scenarios = [scenario, *(build_comparison_scenario(scenario, track) for track in other_tracks)]
with header_container:
    summary = tr("Pick one or more storms to compare with.")
    if other_tracks:
        summary = format_bold_lead(
            escape_markdown(format_comparison_headline(scenarios)),
            escape_markdown(format_comparison_basis(scenario)),
        )
    show_page_header(tr("Compare storms"), summary, "Replay", "Forecast")

file_name_prefix = " ".join(compared.storm.label for compared in scenarios)
inflow_column, track_column = st.columns([3, 2])
with inflow_column:
    show_chart(build_comparison_chart(scenarios), f"{file_name_prefix} inflow")
with track_column:
    show_chart(
        build_storms_chart([compared.visible_track for compared in scenarios], reservoir),
        f"{file_name_prefix} tracks",
    )
time_zone = session.get_time_zone()
table = format_comparison_table(scenarios, time_zone)
st.table(
    table.map(lambda cell: escape_markdown(cell) if isinstance(cell, str) else f"{cell:,}"), hide_index=True
)
show_csv_button(
    tr("Table as CSV"), f"{file_name_prefix} comparison", lambda: build_comparison_table(scenarios, time_zone)
)
if not registry.is_private_key(session.get_state().workspace.reservoir_key):
    hydrology.show_records_download(tr("Drawing the measured inflow"))

if (explanation := show_method_expander()).open:
    with explanation:
        st.latex(r"\tau = t - t_\text{closest}")
        st.markdown(
            tr(
                "Each storm has its own time axis $\\tau$, which starts at its closest approach. A forecast "
                "counts from the approach that it predicts. Every prediction comes from a model that was "
                "fitted without that storm's season. The selected storm uses the rain and the readings "
                "that you entered."
            )
        )
