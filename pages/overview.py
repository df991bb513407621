"""The Overview page: a summary of the track, the inflow and the release, with links to their pages."""

import streamlit as st

from core.errors import InputError
from core.language import join_sentences, tr
from core.reporting.charts.forecast import build_scenario_deck, build_scenario_legend
from core.reporting.charts.hydrograph import build_inflow_chart
from core.reporting.names import translate_name
from core.reporting.text.events import format_flood_magnitude
from core.reporting.text.inflow import format_inflow_headline, format_rain_summary, format_track_summary
from core.reporting.text.inflow_skill import format_forecast_skill
from core.reporting.text.release import format_current_order, format_disclaimer
from pages.common.state import session
from pages.common.widgets import examples
from pages.common.widgets.charts import show_chart, show_map
from pages.common.widgets.flags import show_flags, show_other_messages
from pages.common.widgets.hydrology import show_rain_controls
from pages.common.widgets.setting_input import show_level_input
from pages.common.widgets.text import (
    escape_markdown,
    format_bold_lead,
    show_map_legend,
    show_page_header,
)


def show_page_link(script: str, title: str) -> None:
    """Show `title` as a link to the page `script`."""
    st.page_link(
        f"pages/{script}.py", label=f"**{title}**", icon=":material/arrow_forward:", icon_position="right"
    )


def format_release_summary() -> str:
    """Return Markdown with the current release order, or with the reason why no plan can be made."""
    try:
        return format_bold_lead(
            escape_markdown(format_current_order(scenario.release(), time_zone)),
            escape_markdown(format_disclaimer(scenario.limits)),
        )
    except InputError as error:
        return escape_markdown(str(error))


scenario, time_zone = session.get_scenario(), session.get_time_zone()
reservoir = scenario.reservoir
show_page_header(
    tr("From typhoon to reservoir"),
    tr(
        "TyphoonFlow forecasts a typhoon's track, the inflow that it brings to {reservoir}, and what to "
        "release. Pick a past storm in the sidebar, or follow a live one on **Watch**.",
        reservoir=escape_markdown(translate_name(reservoir.name)),
    ),
    "Replay",
    "Forecast",
)
inflow = scenario.inflow()
show_rain_controls()
show_level_input()

track_column, inflow_column, release_column = st.columns(3, border=True)
with track_column:
    show_page_link("storm", tr("1. The track"))
    st.markdown(escape_markdown(format_track_summary(scenario.forcing_track, time_zone)))
with inflow_column:
    show_page_link("inflow", tr("2. The inflow"))
    headline = format_inflow_headline(inflow, translate_name(reservoir.name), time_zone)
    st.markdown(f"**{escape_markdown(headline)}**")
with release_column:
    show_page_link("reservoir", tr("3. The release"))
    st.markdown(format_release_summary())

show_flags(scenario.screening)
map_column, hydrograph_column = st.columns([1, 2])
with map_column:
    show_map(build_scenario_deck(scenario, time_zone), "overview_map", 400)
    show_map_legend(build_scenario_legend(scenario))
with hydrograph_column:
    show_chart(build_inflow_chart(scenario, time_zone), f"{scenario.storm.label} inflow")
show_other_messages(scenario.list_inflow_messages())
sentences = [
    format_flood_magnitude(scenario),
    format_rain_summary(inflow),
    format_forecast_skill(inflow, reservoir.skill.get_metrics),
]
st.caption(escape_markdown(join_sentences(sentences)))
st.subheader(tr("Worked examples"), anchor=False)
examples.show_example_buttons()
