"""The dashboard of a watch: the release order, the current state, the forecast and its changes."""

from collections.abc import Sequence

import numpy as np
import streamlit as st

from core.io.feeds.open_meteo import OPEN_METEO
from core.language import join_sentences, tr
from core.reporting.charts.forecast import build_scenario_deck, build_scenario_legend
from core.reporting.names import format_storm_name, translate_name
from core.reporting.text.storm import format_storm_location
from core.reporting.text.watch import (
    format_forecast_change,
    format_input_age,
    format_issued_forecast,
    format_measurement_metrics,
    format_peak_metric,
    format_unverified_rain_warning,
    format_watch_disclaimer,
    format_watch_order,
)
from core.workspace.building import list_flag_messages
from core.workspace.log.entries import IssuedForecast
from core.workspace.log.flags import get_accepted_readings, screen_logged_readings
from core.workspace.messages import describe_level_source
from core.workspace.watch.ages import InputAge, compute_input_ages, get_watch_time
from core.workspace.watch.assessment import Assessment
from core.workspace.workspace import Workspace
from pages.common.state import session, watch
from pages.common.widgets.charts import show_chart, show_map
from pages.common.widgets.flags import show_flags, show_other_messages
from pages.common.widgets.text import escape_markdown, show_map_legend, show_metrics
from pages.sections.watch.charts import build_issued_forecasts_chart


def show_board(
    workspace: Workspace, forecasts: Sequence[IssuedForecast], assessment: Assessment | None
) -> None:
    """Show the dashboard as of the last of `forecasts`. A superseded forecast has no `assessment`."""
    time_zone, forecast = session.get_time_zone(), forecasts[-1]
    at, time = (forecast.at, forecast.at) if assessment is None else (None, assessment.time)
    scenario = watch.build_watch_scenario(workspace, at)
    readings = None if scenario.screening is None else scenario.screening.accepted.loc[: forecast.at]
    order_text = format_watch_order(scenario, time, time_zone) if assessment else _format_past_order(forecast)
    summary = join_sentences(
        [
            format_issued_forecast(forecast, time_zone, assessment),
            format_forecast_change(forecasts, time_zone),
        ]
    )
    st.markdown(f"**{escape_markdown(order_text)}**  \n{escape_markdown(summary)}")
    st.caption(escape_markdown(format_watch_disclaimer(scenario)))
    if assessment is not None:
        show_flags(scenario.screening, workspace, watch.edit_watch)
    show_metrics(
        format_peak_metric(forecast, time, time_zone)
        | format_measurement_metrics(readings, scenario.reservoir, forecast.at, time_zone)
    )
    _show_input_ages(workspace, at)

    chart_column, map_column = st.columns([3, 2])
    with chart_column:
        title = tr(
            "Inflow to {reservoir}, {storm}",
            reservoir=translate_name(scenario.reservoir.name),
            storm=format_storm_name(scenario.storm),
        )
        show_chart(
            build_issued_forecasts_chart(forecasts, readings, title, time_zone, screening=scenario.screening),
            f"{scenario.storm.label} watch",
        )
    with map_column:
        reservoir = scenario.reservoir
        location_text = format_storm_location(
            scenario.history, translate_name(reservoir.name), reservoir.lat, reservoir.lon, time_zone
        )
        st.caption(escape_markdown(location_text))
        show_map(build_scenario_deck(scenario, time_zone), "watch_map", 320)
        show_map_legend(build_scenario_legend(scenario))
    if (rain_entry := scenario.rain_entry) is not None and rain_entry.source == OPEN_METEO:
        st.caption(format_unverified_rain_warning())
    if assessment is not None:
        level, messages = scenario.current_level, list(scenario.list_inflow_messages())
        if level is not None and level.is_estimated:
            messages.append(describe_level_source(level.level_m, level, scenario.now))
        show_other_messages(messages)


def show_reservoir_state(workspace: Workspace) -> None:
    """Show the newest readings, and the inputs' flags and ages, for a watch with no forecast in force."""
    show_flags(screen_logged_readings(workspace), workspace, watch.edit_watch)
    show_other_messages(list_flag_messages(workspace))
    readings, time = get_accepted_readings(workspace), get_watch_time(workspace.log)
    show_metrics(format_measurement_metrics(readings, workspace.reservoir, time, session.get_time_zone()))
    _show_input_ages(workspace)


def _show_input_ages(workspace: Workspace, at: np.datetime64 | None = None) -> None:
    """Show a badge with the age of each kind of input, at time `at` or now."""
    badges = (
        f":{_get_badge_colour(age)}-badge[{escape_markdown(format_input_age(age))}]"
        for age in compute_input_ages(workspace, at)
    )
    st.markdown(" ".join(badges))


def _get_badge_colour(age: InputAge) -> str:
    if age.hours is None:
        return "gray"
    return "red" if age.is_stale else "green"


def _format_past_order(forecast: IssuedForecast) -> str:
    if not forecast.release_cms:
        return tr("No order was given then.")
    return tr("The advice then was to release {flow:,.0f} m³/s.", flow=forecast.release_cms[0])
