"""The release plan: the current order, the later orders and their predicted outcome."""

import streamlit as st

from core.language import join_sentences, tr
from core.reporting.charts.reservoir import build_plan_chart, compute_alternative_outcomes
from core.reporting.names import format_storm_name
from core.reporting.text import release as release_text
from core.reporting.text.inflow import format_forecast_basis
from core.times import DisplayZone
from core.workspace.scenario import Scenario
from pages.common.widgets import hydrology
from pages.common.widgets.charts import show_chart
from pages.common.widgets.files import show_csv_button
from pages.common.widgets.flags import show_flags, show_other_messages
from pages.common.widgets.text import (
    escape_markdown,
    format_bold_lead,
    show_metrics,
    show_page_header,
)

# A table of more than `MAX_UNCOLLAPSED_ORDER_COUNT` orders shows only the first `VISIBLE_ORDER_COUNT`.
VISIBLE_ORDER_COUNT, MAX_UNCOLLAPSED_ORDER_COUNT = 6, 8


def show_plan(scenario: Scenario, time_zone: DisplayZone) -> None:
    """Show the current order, the plan's metrics and warnings, the order table and the plan chart."""
    plan = scenario.release()
    order_text = escape_markdown(release_text.format_current_order(plan, time_zone))
    outcome_text = escape_markdown(release_text.format_plan_summary(plan, time_zone))
    show_page_header(tr("Release"), format_bold_lead(order_text, outcome_text), "Replay", "Forecast")
    disclaimer = release_text.format_disclaimer(scenario.limits)
    basis_text = format_forecast_basis(scenario.inflow(), time_zone)
    st.caption(escape_markdown(join_sentences([disclaimer, basis_text])))
    show_metrics(release_text.format_plan_metrics(plan))
    show_flags(scenario.screening)
    show_other_messages([*scenario.list_inflow_messages(), *scenario.list_release_messages()])
    _show_orders(scenario, time_zone)
    show_chart(
        build_plan_chart(scenario, time_zone),
        tr("{storm} release plan", storm=format_storm_name(scenario.storm)),
    )
    _show_operator_comparison(scenario)


def show_risks(scenario: Scenario) -> None:
    """Show the risk table for the plan and its alternative schedules."""
    plan = scenario.release()
    outcomes = {tr("Plan"): plan.outcome} | compute_alternative_outcomes(scenario)
    st.table(release_text.build_risk_table(plan, outcomes))
    if plan.planning_inputs.has_ensemble:
        st.caption(
            tr(
                "The first four rows are for the central forecast. For the probabilities, every ensemble "
                "member is routed with the same schedule, without revision. So a schedule that ends near "
                "full spills in about half of them, and ends low in many others. That is why you plan "
                "again at each decision."
            )
        )


def _show_orders(scenario: Scenario, time_zone: DisplayZone) -> None:
    plan = scenario.release()
    orders = release_text.build_order_table(plan, time_zone)
    table_column, changes_column = st.columns([3, 2])
    with table_column:
        visible_count = VISIBLE_ORDER_COUNT if len(orders) > MAX_UNCOLLAPSED_ORDER_COUNT else len(orders)
        st.table(orders.head(visible_count), hide_index=True)
        if len(later_orders := orders.iloc[visible_count:]):
            label = tr("{count} later orders", count=len(later_orders))
            st.expander(label).table(later_orders, hide_index=True)
    with changes_column:
        st.markdown(f"**{tr('What would change these orders')}**")
        st.markdown(escape_markdown(release_text.format_replanning_triggers(plan, time_zone)))
        show_csv_button(
            tr("Orders as CSV"),
            tr("{storm} release orders", storm=format_storm_name(scenario.storm)),
            plan.orders,
        )


def _show_operator_comparison(scenario: Scenario) -> None:
    if (observed_outcome := scenario.observed_outcome) is None:
        return
    measured_release_cms = observed_outcome.get_operated_release_cms(scenario.release().planning_inputs.time)
    if measured_release_cms is not None:
        st.caption(
            tr(
                "The operators' measured release peaked at {flow:,.0f} m³/s. They started from their own "
                "level, faced the real flood, and had objectives that this plan lacks, such as sediment "
                "and the tide. The Skill page makes a fair comparison.",
                flow=measured_release_cms.max(),
            )
        )
    elif observed_outcome.record is not None:
        hydrology.show_records_download(tr("Comparing with the operators"))
