"""The Inflow tab of the Skill page: the verification scores of the selected reservoir."""

import streamlit as st

from core.language import tr
from core.reporting.text.inflow_skill import format_case_skill
from core.reservoir.gauge_records import load_measured_floods
from core.reservoir.reservoir import Reservoir
from core.reservoir.skill import CASE_LABELS
from pages.common.state import session, view
from pages.common.widgets import hydrology
from pages.common.widgets.charts import show_chart
from pages.common.widgets.files import show_csv_button
from pages.common.widgets.text import escape_markdown, format_glossary
from pages.sections.skill.inflow_charts import (
    build_hindcast_chart,
    build_reliability_chart,
    build_rolling_error_chart,
)
from pages.sections.skill.inflow_text import (
    format_flood_score_table,
    format_inflow_score_table,
    format_scored_method_name,
)


def show_tab() -> None:
    """Show the case selector, and the selected case's scores and chart."""
    reservoir = session.get_scenario().reservoir
    skill = reservoir.skill
    if not skill.cases:
        st.info(tr("This reservoir's records are too short to score any forecast."))
        return
    case = view.bind_choice(
        st.selectbox,
        tr("Setting"),
        skill.cases,
        "setting",
        skill.cases[0],
        format_func=lambda code: str(CASE_LABELS[code]),
    )
    st.markdown(
        escape_markdown(format_case_skill(skill.get_metrics, case)),
        help=format_glossary("NSE", "KGE", "RMSE"),
    )
    st.dataframe(format_inflow_score_table(skill, case), hide_index=True)
    is_issued = case.startswith(("issued", "flood-chance"))
    if is_issued:
        st.caption(
            tr(
                "CRPS is like a mean error, for an ensemble forecast. The Brier score is the mean squared "
                "error of the flood probability. Lower is better for both. Our method uses the agencies' "
                "consensus track unless its row says otherwise. Climatology is what the same storms did in "
                "the other seasons."
            )
        )
    elif "median_nse" in skill.tabulate_by_method(case):
        st.caption(
            tr(
                "RMSE is the mean over the floods. The other scores are medians, and the errors are "
                "absolute values."
            )
        )
    show_csv_button(tr("All scores as CSV"), f"{reservoir.name} inflow skill", lambda: skill.table)

    if is_issued:
        show_chart(build_reliability_chart(reservoir), f"{reservoir.name} flood chance reliability")
    elif case == "rolling":
        show_chart(build_rolling_error_chart(reservoir), f"{reservoir.name} inflow error by lead")
    else:
        _show_flood_hindcasts(reservoir, case)


def _show_flood_hindcasts(reservoir: Reservoir, case: str) -> None:
    skill = reservoir.skill
    if any(f"{case}/default" in runs for runs in skill.hindcasts.values()):
        methods = list(skill.tabulate_by_method(case).index)
        if len(methods) > 1:
            default_methods = [method for method in methods if method in ("default", "fcc-mean-3")]
            methods = view.bind_choices(
                st.multiselect,
                tr("Methods to draw"),
                methods,
                "drawn",
                default_methods,
                format_func=format_scored_method_name,
                placeholder=tr("None"),
            )
        show_chart(
            build_hindcast_chart(reservoir, case, methods, load_measured_floods(reservoir)),
            f"{reservoir.name} hindcasts {case}",
        )
        hydrology.show_records_download(tr("Drawing the measured hours"))
    if len(skill.tabulate_by_flood(case)):
        with st.expander(tr("Each flood's scores")):
            st.dataframe(format_flood_score_table(skill, case), hide_index=True)
