"""The Track forecast page: the cone, the probability of passing the reservoir, and LSTM training."""

from contextlib import suppress

import pandas as pd
import streamlit as st

from core.errors import InputError
from core.language import tr
from core.reporting.charts.forecast import (
    build_passage_probability_chart,
    build_sampled_tracks_chart,
    build_scenario_deck,
    build_scenario_legend,
    build_track_chart,
)
from core.reporting.names import format_storm_name, translate_name
from core.reporting.text.track_forecast import (
    format_bulletins_used,
    format_forecast_metrics,
    format_forecast_name,
    format_passage_probability,
)
from core.track_forecast.strike_probability import compute_strike_probability
from pages.common.state import session, view
from pages.common.widgets.charts import show_chart, show_map
from pages.common.widgets.files import show_csv_button
from pages.common.widgets.text import (
    escape_markdown,
    show_map_legend,
    show_messages,
    show_method_expander,
    show_metrics,
    show_page_header,
)

selected_scenario = session.get_scenario()
# Replay mode has no track forecast, so show the forecast that could have been issued, and its outcome.
scenario = (
    selected_scenario.but(mode="forecast", reveal=True) if selected_scenario.is_replay else selected_scenario
)
reservoir = scenario.reservoir
time_zone = session.get_time_zone()
storm_label = format_storm_name(scenario.storm)
try:
    forecast = scenario.forecast()
except InputError as error:
    show_page_header(tr("Track forecast"), escape_markdown(str(error)), "issue time")
    st.stop()
is_external = bool(forecast.bulletins)

with st.sidebar:
    within_km = view.bind_number(
        st.slider, tr("Distance from the reservoir, km"), 50, 500, "near", 200, step=25
    )
passage = compute_strike_probability(forecast, reservoir.lat, reservoir.lon, within_km, now=scenario.now)
show_page_header(
    tr("Track forecast"),
    format_passage_probability(
        passage,
        escape_markdown(storm_label),
        escape_markdown(translate_name(reservoir.name)),
        time_zone,
    ),
    "Forecast",
    *(() if is_external else ("LSTM",)),
)
if is_external:
    st.caption(escape_markdown(format_bulletins_used(forecast, time_zone)))
else:
    st.caption(tr("This is our own forecast. An agency's is far better: add one on the Storm page."))
show_messages([*scenario.list_track_messages(), *forecast.messages])

forecast_tab, training_tab, map_tab = view.bind_tabs(
    {"forecast": tr("Forecast"), "train": tr("Train and compare"), "map": tr("Map for reports")}
).values()
if forecast_tab.open:
    with forecast_tab:
        show_map(build_scenario_deck(scenario, time_zone), "forecast_map")
        show_map_legend(build_scenario_legend(scenario))
        show_metrics(format_forecast_metrics(forecast, time_zone))
        passages = [(forecast, passage)]
        if is_external:
            with suppress(InputError):  # The LSTM forecast requires two fixes.
                lstm_forecast = scenario.get_model_forecast()
                lstm_passage = compute_strike_probability(
                    lstm_forecast, reservoir.lat, reservoir.lon, within_km, now=scenario.now
                )
                passages.append((lstm_forecast, lstm_passage))
        show_chart(
            build_passage_probability_chart(passages, translate_name(reservoir.name), time_zone),
            f"{storm_label} chance of passing within {within_km} km",
        )
        if len(passages) > 1 and forecast.method == "official":
            st.caption(tr("Our own forecast is drawn only for comparison. Trust the official one more."))
        show_csv_button(
            tr("Forecast as CSV"),
            f"{storm_label} track forecast",
            lambda: pd.concat(plotted.table().assign(method=plotted.method) for plotted, _ in passages),
        )
if training_tab.open:
    from pages.sections.forecast.compare import show_training_tab

    with training_tab:
        show_training_tab(selected_scenario)
if map_tab.open:
    with map_tab:
        show_chart(build_track_chart(scenario, time_zone), f"{storm_label} {format_forecast_name(forecast)}")

if (explanation := show_method_expander()).open:
    with explanation:
        st.markdown(
            tr(
                "An **official forecast** is used wherever one is in force. The **consensus** is the mean of "
                "the agencies' newest bulletins, without any position that is far from all the others. "
                "**Models** are averaged, each once, only if no official forecast is current."
            )
        )
        st.markdown(
            tr(
                "Without one, an LSTM reads the last 48 h of movement and pressure into a state $h$. With "
                "the position and the time of year $c$, it corrects half of the last 6 h of movement "
                "$\\Delta x$ for each step $j$ ahead. It was trained on other seasons' best tracks, and has "
                "no input about the weather around the storm."
            )
        )
        st.latex(
            r"\hat{x}_{t+k} = x_t + \sum_{j=1}^{k} \left( \tfrac{1}{2}\,\Delta x_t + f_j(h_t,\ c_t) \right)"
        )
        st.markdown(
            tr(
                "Each **70% circle** should hold the storm's centre at its time in 70% of forecasts. It is "
                "not the size of the storm. The **probability of passing** is estimated from sampled "
                "tracks like those below."
            )
        )
        show_chart(build_sampled_tracks_chart(forecast), f"{storm_label} sampled tracks")
