"""The Release tab of the Skill page: the bundled scores of `verify release` as text, tables and a chart."""

import pandas as pd
import streamlit as st

from core.language import join_sentences, to_display_volume, tr
from core.reporting.charts import theme
from core.reporting.charts.chart import Chart, build_chart, build_series, plot_series
from core.reporting.charts.reservoir import PLAN_COLOUR
from core.reporting.names import translate_storm_label
from core.reservoir.plan import SHORTAGE_TOLERANCE_M
from core.reservoir.reservoir import BUNDLED_RESERVOIR_KEY
from core.scores import load_bundled_scores
from pages.common.state import session
from pages.common.widgets.charts import show_chart
from pages.common.widgets.files import show_csv_button
from pages.sections.exercise.text import PLAYER_NAMES


def pivot_scores_by_storm(scores: pd.DataFrame, case_prefix: str) -> pd.DataFrame:
    """Return a row for each case under `case_prefix`, in descending order of peak inflow.

    The columns are (method, metric).
    """
    rows = scores[scores["case"].str.startswith(f"{case_prefix}/")]
    pivoted = rows.assign(storm=rows["case"].str.removeprefix(f"{case_prefix}/")).pivot(
        index="storm", columns=["method", "metric"], values="value"
    )
    return pivoted.sort_values(("default", "peak_inflow_cms"), ascending=False)


def format_release_skill_summary(scores: pd.DataFrame) -> str:
    """Compare the mean peak release of the plan, the operators and perfect foresight; state any spill."""
    values = scores.set_index(["case", "method", "metric"])["value"].to_dict()
    peak_text = tr(
        "Simulated over {large:.0f} large floods, the plan's release peaked at **{plan:,.0f} m³/s** on "
        "average. The operators' peaked at {operators:,.0f}, and perfect foresight needs {foresight:,.0f}.",
        large=values["large-floods", "default", "floods"],
        plan=values["large-floods", "default", "mean_peak_release_cms"],
        operators=values["large-floods", "operators", "mean_peak_release_cms"],
        foresight=values["large-floods", "foresight", "mean_peak_release_cms"],
    )
    flood_count, spill_m3 = (
        values["floods", "default", "floods"],
        values["floods", "default", "forced_spill_m3"],
    )
    if spill_m3:
        spill_text = tr(
            "In all {floods:.0f} floods, {spill:,.2f} million m³ was spilled because the reservoir was full.",
            floods=flood_count,
            spill=to_display_volume(spill_m3),
        )
    else:
        spill_text = tr("None of the {floods:.0f} floods forced a spill.", floods=flood_count)
    return join_sentences([peak_text, spill_text])


def format_false_alarm_summary(scores: pd.DataFrame) -> str:
    """State the water that the plan lost in storms without a flood."""
    values = scores[scores["case"] == "no-flood"].set_index("metric")["value"]
    return tr(
        "False alarms cost water. In {storms:.0f} storms that brought no flood, the plan lost {mean:,.1f} "
        "million m³ on average and {maximum:,.1f} at worst, compared with closed gates. In {low:.0f} of "
        "them, the level ended over {shortfall:g} m lower than it began.",
        storms=values["storms"],
        mean=to_display_volume(values["mean_water_lost_m3"]),
        maximum=to_display_volume(values["most_water_lost_m3"]),
        low=values["storms_ending_low"],
        shortfall=SHORTAGE_TOLERANCE_M,
    )


def format_flood_release_table(scores: pd.DataFrame) -> pd.DataFrame:
    """Return each flood's peak inflow, peak releases, forced spill, and start and end levels."""
    floods = pivot_scores_by_storm(scores, "flood")
    plan, operators = floods["default"], floods["operators"]
    columns = {
        tr("Peak inflow, m³/s"): plan["peak_inflow_cms"].round(),
        tr("Plan's peak"): plan["peak_release_cms"].round(),
        tr("Operators' peak"): operators["peak_release_cms"].round(),
        tr("Perfect-foresight peak"): floods["foresight", "peak_release_cms"].round(),
        tr("Spill, million m³"): plan["forced_spill_m3"].map(to_display_volume).round(2),
        tr("Start level, m"): plan["start_level_m"],
        tr("Plan's end level, m"): plan["end_level_m"],
        tr("Operators' end level, m"): operators["end_level_m"],
    }
    return pd.DataFrame(columns).rename_axis(tr("Flood"))


def format_false_alarm_table(scores: pd.DataFrame) -> pd.DataFrame:
    """Return the storms without a flood in which water was lost, in descending order of loss."""
    plan = pivot_scores_by_storm(scores, "no-flood")["default"].sort_values("water_lost_m3", ascending=False)
    lost_million_m3 = (plan["water_lost_m3"] / 1e6).round(1)
    columns = {
        tr("Water lost, million m³"): lost_million_m3 * to_display_volume(1e6),
        tr("Start level, m"): plan["start_level_m"],
        tr("Plan's end level, m"): plan["end_level_m"],
    }
    return (
        pd.DataFrame(columns)[plan["water_lost_m3"] > 0]
        .rename(index=translate_storm_label)
        .rename_axis(tr("Storm"))
    )


def build_peak_release_chart(scores: pd.DataFrame) -> Chart:
    """Plot each flood's peak inflow, and the peak releases of the operators, plan and perfect foresight."""
    floods, series = pivot_scores_by_storm(scores, "flood"), []
    for name, method, metric, colour in (
        (tr("Peak inflow"), "default", "peak_inflow_cms", theme.FORECAST),
        (PLAYER_NAMES["operators"], "operators", "peak_release_cms", theme.MEASURED),
        (PLAYER_NAMES["plan"], "default", "peak_release_cms", PLAN_COLOUR),
        (PLAYER_NAMES["foresight"], "foresight", "peak_release_cms", theme.PUBLISHED),
    ):
        rows = build_series(str(name), storm=floods.index, peak_cms=floods[method, metric].to_numpy())
        series.append(plot_series(rows, "storm", "peak_cms", type="bar", marker_color=colour))
    layout = {"yaxis": {"title": tr("Peak flow, m³/s"), "tickformat": ",.0f"}}
    credit = tr("Shihmen Reservoir. The inflow and the operators' release are measured.")
    return build_chart(series, layout, tr("Peak release in each flood"), credit)


def show_tab() -> None:
    """Show the release plan's scores for floods and for false alarms."""
    scores = load_bundled_scores("release")
    if session.get_state().workspace.reservoir_key != BUNDLED_RESERVOIR_KEY:
        st.info(
            tr("These scores are for Shihmen. The command `verify release --reservoir NAME` scores another.")
        )
    st.markdown(format_release_skill_summary(scores))
    st.caption(
        tr(
            "The plan was made again every two hours, from the track and the gauges so far, with no rain "
            "total. Its releases were routed with the measured inflow. Four large floods are a small "
            "sample. The operators had objectives that the plan lacks, such as sediment and the tide, so a "
            "lower peak does not show that they did worse."
        )
    )
    show_chart(build_peak_release_chart(scores), tr("Peak release in each flood"))
    st.dataframe(format_flood_release_table(scores), height="content")
    st.markdown(format_false_alarm_summary(scores))
    st.dataframe(format_false_alarm_table(scores))
    show_csv_button(tr("Release scores as CSV"), tr("Release scores"), lambda: scores)
