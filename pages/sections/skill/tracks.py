"""The Tracks tab of the Skill page: the bundled scores of the track forecasts."""

import pandas as pd
import streamlit as st

from core.language import tr
from core.published.track_lstm.comparison import BASELINES
from core.scores import load_bundled_scores
from pages.common.widgets.charts import show_chart
from pages.common.widgets.files import show_csv_button
from pages.common.widgets.text import format_glossary
from pages.sections.forecast.text import format_analog_count_effect, format_track_method_name
from pages.sections.study.charts import build_analog_count_skill_chart, build_track_skill_chart


def show_tab() -> None:
    """Show the track errors by lead time and by number of analogs."""
    scores = load_bundled_scores("tracks")
    scores_by_case = scores.pivot_table("value", ["case", "method"], "metric", sort=False)
    lead_cases = scores_by_case[scores_by_case.index.get_level_values("case").str.fullmatch(r"\d+h")]
    scores_by_lead = (
        lead_cases.rename(index=lambda case: int(case[:-1]), level="case").swaplevel().sort_index()
    )
    default_scores, errors_km = scores_by_lead.loc["default"], scores_by_lead["mean_error_km"]

    def format_daily_errors(method: str) -> str:
        day1_km, day2_km, day3_km = errors_km[method][[24, 48, 72]]
        return tr("{day1:.0f}, {day2:.0f} and {day3:.0f} km", day1=day1_km, day2=day2_km, day3=day3_km)

    st.markdown(
        tr(
            "On five held-out seasons, the mean error of our LSTM is **{default}** at one, two and three "
            "days. That of CLIPER is {cliper}, and that of persistence {persistence}. The 70% circle held "
            "{minimum:.0%} to {maximum:.0%} of the cases. Best tracks are smoothed afterwards, so expect "
            "larger errors in real time. An agency's forecast is far better: use it when you have one.",
            default=format_daily_errors("default"),
            cliper=format_daily_errors("cliper"),
            persistence=format_daily_errors("persistence"),
            minimum=default_scores["inside_radius70"].min(),
            maximum=default_scores["inside_radius70"].max(),
        ),
        help=format_glossary("LSTM", "CLIPER"),
    )
    sample_scores = scores_by_case.loc["sample_24h"]
    lead_column, count_column = st.columns(2)
    with lead_column:
        credit = tr("CMA best tracks of 2020-2024. The models were fitted to the seasons up to 2019")
        show_chart(build_track_skill_chart(scores_by_lead, credit), "Track skill by lead")
    with count_column:
        credit = tr(
            "{count:.0f} storms of 2020-2024, from their 11th fix. CMA best tracks",
            count=sample_scores.at["default", "storms"],
        )
        show_chart(build_analog_count_skill_chart(sample_scores, credit), "Track skill by analog count")
    st.markdown(tr("**Does the number of analogs matter?**"))
    st.markdown(
        tr("*The published LSTM.* {answer}", answer=format_analog_count_effect(sample_scores, "paper"))
    )
    st.markdown(
        tr(
            "*Our LSTM.* {answer}",
            answer=format_analog_count_effect(scores_by_case.loc["tuned_24h"], "default"),
        )
    )

    rows = {f"{format_track_method_name(method)}, km": errors_km[method] for method in BASELINES}
    rows |= {
        tr("Inside our 70% circle, %"): 100 * default_scores["inside_radius70"],
        tr("Our pressure error, hPa"): default_scores["pressure_error_hpa"],
        tr("Cases"): default_scores["cases"],
    }
    st.dataframe(pd.DataFrame(rows).T.round().rename(columns="{} h".format).rename_axis(columns=None))
    show_csv_button(tr("All track scores as CSV"), "Track scores", lambda: scores)
