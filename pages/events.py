"""The Past events page: the catalogue of recorded storms, and flood frequency."""

import streamlit as st

from core.language import tr
from core.reporting.names import format_storm_name, translate_name
from core.reporting.text.events import format_catalogue_summary, load_event_data
from core.workspace.catalogue import find_hidden_storm_ids
from pages.common.state import session, view
from pages.common.widgets.text import escape_markdown, show_method_expander, show_page_header
from pages.sections.events.frequency import show_flood_frequency
from pages.sections.events.storms import show_storms

scenario = session.get_scenario()
reservoir, hidden_ids = scenario.reservoir, find_hidden_storm_ids(scenario)
events = load_event_data(reservoir.model, session.get_time_zone(), hidden_ids)

show_page_header(
    tr("Past events"),
    f"**{escape_markdown(format_catalogue_summary(events, translate_name(reservoir.name)))}**",
)
if len(events) < len(reservoir.model.recorded):
    exclusion_text = tr(
        "{storm} is being forecast, so the storms of those days are excluded. Turn on “Show what "
        "happened”, or switch to Replay, to see them.",
        storm=format_storm_name(scenario.storm),
    )
    st.caption(escape_markdown(exclusion_text))

tabs = view.bind_tabs({"storms": tr("Storms"), "frequency": tr("Flood frequency")})
if tabs["storms"].open:
    with tabs["storms"]:
        show_storms(reservoir, events)
if tabs["frequency"].open:
    with tabs["frequency"]:
        show_flood_frequency(reservoir, hidden_ids)

if (explanation := show_method_expander()).open:
    with explanation:
        st.markdown(
            tr(
                "Rain, peak and volume are those of the 96 hours around the storm's closest approach to "
                "the catchment. Wind, pressure and gale radius are the most extreme in the 24 hours before "
                "it. The runoff ratio is the inflow volume divided by the rain volume. It includes base "
                "flow and the water of earlier storms, so it can exceed 1."
            )
        )
        st.markdown(
            tr(
                "A **measured** peak is the highest hourly inflow. Where only days were recorded, a "
                "flood's peak is **rebuilt**: the model distributes each day's measured inflow over its "
                "hours. Such a peak has a range, and never exceeds the highest **published** one. All "
                "other storms show their highest **daily mean**, which is lower than their peak."
            )
        )
        st.markdown(
            tr(
                "A return period $T$ comes from the Gumbel distribution of each year's largest peak. A "
                "10-year flood has an exceedance probability of one in ten in every year."
            )
        )
        st.latex(r"T(q) = \left[1 - \exp\left(-e^{-(q - u)/a}\right)\right]^{-1}")
