"""The Inflow page: the hydrograph forecast, with its inputs, methods, thresholds and what-if controls."""

import streamlit as st

from core.inflow.forecast import DEFAULT_MEMBER_COUNT
from core.language import join_sentences, tr
from core.reporting.charts.hydrograph import build_inflow_chart
from core.reporting.names import format_storm_name, translate_name
from core.reporting.text.inflow import (
    explain_inflow_metrics,
    format_forecast_basis,
    format_inflow_headline,
    format_inflow_metrics,
    format_what_if_result,
)
from core.reporting.text.inflow_skill import format_forecast_skill
from core.reporting.text.past_floods import format_storm_outcome
from pages.common.state import session, view
from pages.common.widgets import hydrology
from pages.common.widgets.charts import show_chart
from pages.common.widgets.flags import show_flags, show_other_messages
from pages.common.widgets.text import (
    escape_markdown,
    format_bold_lead,
    format_glossary,
    show_method_expander,
    show_metrics,
    show_page_header,
)
from pages.sections.inflow import settings
from pages.sections.inflow.rain_map import build_rain_map_chart

scenario = session.get_scenario()
reservoir = scenario.reservoir
time_zone = session.get_time_zone()
storm_label = format_storm_name(scenario.storm)
hydrology.show_rain_controls()
header_container = st.container()
tabs = view.bind_tabs(
    {
        "what_if": tr("What if"),
        "inputs": tr("Rain forecast and updating"),
        "rain_map": tr("Rain map"),
        "methods": tr("Methods"),
        "thresholds": tr("Thresholds"),
    }
)
# The controls are drawn before the forecast, so that they remain available if it raises `InputError`.
with tabs["what_if"]:
    settings.show_what_if_controls()
with tabs["methods"]:
    overlay_methods = settings.show_method_controls()
with tabs["thresholds"]:
    settings.show_threshold_controls()
if tabs["inputs"].open:
    with tabs["inputs"]:
        settings.show_input_controls()

forecast = scenario.inflow()
with header_container:
    summary = format_bold_lead(
        escape_markdown(format_inflow_headline(forecast, translate_name(reservoir.name), time_zone)),
        escape_markdown(format_forecast_basis(forecast, time_zone)),
    )
    show_page_header(tr("Inflow"), summary, "Replay", "Forecast")
    show_metrics(format_inflow_metrics(forecast, scenario.thresholds_cms, time_zone))
    if metric_explanations := explain_inflow_metrics(forecast, scenario.thresholds_cms):
        st.caption(escape_markdown(join_sentences(metric_explanations)))
    show_flags(scenario.screening)
    show_other_messages(scenario.list_inflow_messages())
    show_chart(build_inflow_chart(scenario, time_zone, overlay_methods), f"{storm_label} inflow")
    st.caption(
        escape_markdown(format_forecast_skill(forecast, reservoir.skill.get_metrics)),
        help=format_glossary("NSE", "RMSE"),
    )
if (what_if_forecast := scenario.what_if()) is not None:
    tabs["what_if"].markdown(escape_markdown(format_what_if_result(what_if_forecast, forecast, time_zone)))
if tabs["rain_map"].open:
    with tabs["rain_map"]:
        show_chart(build_rain_map_chart(reservoir, scenario.forcing_track), f"{storm_label} rain map")
if scenario.observed_outcome is not None and (record := scenario.observed_outcome.record) is not None:
    outcome_text = tr(
        "What happened at {reservoir}: {outcome}.",
        reservoir=translate_name(reservoir.name),
        outcome=format_storm_outcome(record, reservoir.model),
    )
    st.caption(escape_markdown(outcome_text))
    hydrology.show_records_download(tr("Drawing the measured hours"))

if (explanation := show_method_expander()).open:
    with explanation:
        st.markdown(
            tr(
                "**Rain from the track.** The mountains force a storm's moist wind upward, so the "
                "catchment's rain depends on where the centre is and how large the storm is. The *Rain map* "
                "tab shows this, as fitted to the records. Rain gauges correct the rain that is still to "
                "come."
            )
        )
        st.markdown(tr("**Rain to inflow.** The catchment stores $S$ mm and drains $q$ mm/h:"))
        st.latex(r"S = K q^P, \qquad \frac{dS}{dt} = f\, r(t - \text{lag}) - q")
        st.markdown(
            tr(
                "The runoff fraction $f$ of the rain $r$ rises as the soil gets wetter. Measured inflow "
                "corrects the storage and the soil moisture. The band contains the central 80% of "
                "{member_count} ensemble members with different tracks, sizes, rain and soil moisture. A "
                "past storm is predicted by a model fitted without its season.",
                member_count=DEFAULT_MEMBER_COUNT,
            )
        )
