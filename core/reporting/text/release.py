"""Text and display tables for a release plan."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from ...arrays import HOUR
from ...language import Message, format_display_volume, join_list_items, join_sentences, to_display_volume, tr
from ...reservoir.limits import EditableLimit, Limits
from ...reservoir.plan import SHORTAGE_TOLERANCE_M, TRIGGER_INFLOW_FRACTION, Outcome, ReleasePlan
from ...reservoir.rule import DECISION_INTERVAL_H
from ...times import DisplayZone
from .messages import format_probability

LIMIT_NAMES: dict[EditableLimit, Message] = {
    "full_level_m": Message("the full level"),
    "floor_m": Message("the lowest level allowed"),
    "safe_release_cms": Message("the safe release"),
    "ramp_cms_per_h": Message("the maximum ramp rate"),
    "outlet_capacity": Message("the outlet capacity"),
}
MIN_REPORTED_DRAWDOWN_M = 0.1
MIN_INTEGER_FLOW_CMS = 20  # Smaller flows, such as the orders of a small reservoir, have decimals.


def format_disclaimer(limits: Limits) -> str:
    """State that the plan is for study only, and list the assumed and the user-edited `limits`."""
    sentences = [tr("For study, not an operating order.")]
    if limits.assumed is None:
        sentences.append(tr("Some limits may be assumed, so check their sources."))
    elif limits.assumed:
        sentences.append(tr("Assumed, not published: {limits}.", limits=_format_limit_names(limits.assumed)))
    if limits.changed:
        sentences.append(tr("Your own values: {limits}.", limits=_format_limit_names(limits.changed)))
    return join_sentences(sentences)


def format_limit_source(limits: Limits, name: EditableLimit) -> str:
    """Return the translated source of the limit `name`."""
    # The translation catalogue also contains the source texts of the bundled reservoir file.
    return str(Message(source)) if (source := limits.sources.get(name)) else tr("From the reservoir's file.")


def format_current_order(plan: ReleasePlan, time_zone: DisplayZone) -> str:
    """State the release order up to the next decision.

    For example: "Release 420 m³/s from 7 Aug 14:00 Taiwan time; next decision at 17:00."
    """
    planning_inputs, first_release_cms = plan.planning_inputs, plan.outcome.release_cms[:DECISION_INTERVAL_H]
    time_fields = {
        "time": time_zone.format_time_with_zone(planning_inputs.now),
        "next": f"{time_zone.to_local_datetime(plan.next_decision):%H:%M}",
    }
    if not first_release_cms.any():
        if planning_inputs.operation.release_now_cms:
            return tr("Close the gates at {time}; next decision at {next}.", **time_fields)
        return tr("Keep the gates closed from {time}; next decision at {next}.", **time_fields)
    if (first_release_cms == first_release_cms[0]).all():
        return tr(
            "Release {flow} m³/s from {time}; next decision at {next}.",
            flow=_format_flow(first_release_cms[0]),
            **time_fields,
        )
    if not first_release_cms[0]:
        return tr(
            "Keep the gates closed until {time}, then release {flow} m³/s; next decision at {next}.",
            time=time_zone.format_time_with_zone(_find_opening_time(plan)),
            flow=_format_flow(first_release_cms[first_release_cms > 0][0]),
            next=time_fields["next"],
        )
    last_step = int(np.flatnonzero(np.diff(first_release_cms))[-1]) + 1
    return tr(
        "Release {flow} m³/s from {time}, and go to {later_flow} m³/s by {later}; next decision at {next}.",
        flow=_format_flow(first_release_cms[0]),
        later_flow=_format_flow(first_release_cms[-1]),
        later=f"{time_zone.to_local_datetime(planning_inputs.now + last_step * HOUR):%H:%M}",
        **time_fields,
    )


def format_release_advice(plan: ReleasePlan, time_zone: DisplayZone) -> str:
    """State the current order, followed by the summary of the plan."""
    return join_sentences([format_current_order(plan, time_zone), format_plan_summary(plan, time_zone)])


def format_plan_summary(plan: ReleasePlan, time_zone: DisplayZone) -> str:
    """Summarise the plan on the central forecast: gate opening, drawdown, peak release and forced spill."""
    outcome = plan.outcome
    has_release = outcome.release_cms.any()
    if not has_release and plan.is_spill_free:
        return tr(
            "The central forecast needs no release, and the level ends at {level:.1f} m.",
            level=outcome.level_m[-1],
        )
    sentences = _format_gate_opening(plan, time_zone) if has_release else []
    sentences.append(_format_central_outcome(plan))
    if not plan.is_spill_free:
        sentences.append(
            tr(
                "With these settings the release is insufficient: {volume:,.2f} million m³ is forced out "
                "of a full reservoir, and the outflow reaches up to {flow:,.0f} m³/s.",
                volume=to_display_volume(outcome.excess_m3),
                flow=outcome.outflow_cms.max(),
            )
        )
    return join_sentences(sentences)


def format_replanning_triggers(plan: ReleasePlan, time_zone: DisplayZone) -> str:
    """State when to replan early, and how a larger or smaller flood would change the first order."""
    triggers = plan.compute_triggers()
    trigger_text = tr(
        "Plan again before {time} if the inflow exceeds {flow} m³/s, the level exceeds {level:.1f} m, or a "
        "new forecast arrives.",
        time=time_zone.format_time(plan.next_decision),
        flow=_format_flow(triggers.inflow_cms),
        level=np.ceil(triggers.level_m * 10) / 10,
    )
    if triggers.release_if_larger_cms == triggers.release_if_smaller_cms:
        sensitivity_text = tr(
            "A flood {fraction:.0%} larger or smaller would not change the first order.",
            fraction=TRIGGER_INFLOW_FRACTION,
        )
    else:
        sensitivity_text = tr(
            "For a flood {fraction:.0%} larger, the first order would be {larger} m³/s. For one "
            "{fraction:.0%} smaller, it would be {smaller} m³/s.",
            fraction=TRIGGER_INFLOW_FRACTION,
            larger=_format_flow(triggers.release_if_larger_cms),
            smaller=_format_flow(triggers.release_if_smaller_cms),
        )
    return join_sentences([trigger_text, sensitivity_text])


def build_order_table(plan: ReleasePlan, time_zone: DisplayZone) -> pd.DataFrame:
    """Return the plan's orders as a display table, with times in `time_zone`."""
    orders = plan.orders()
    return pd.DataFrame(
        {
            tr("From ({zone})", zone=time_zone.name): [
                time_zone.format_time(time) for time in orders["time"].to_numpy()
            ],
            tr("Release, m³/s"): orders["release_cms"].map(_format_flow),
            tr("Inflow then, m³/s"): orders["inflow_cms"].map("{:,.0f}".format),
            tr("Level then, m"): orders["level_m"].map("{:.1f}".format),
            tr("Percent full"): orders["percent_full"].map("{:.0f}%".format),
        }
    )


def format_plan_metrics(plan: ReleasePlan) -> dict[str, tuple[str, str]]:
    """Return (value, detail) by label: the storage, the peak release and, with an ensemble, the risks."""
    planning_inputs, outcome = plan.planning_inputs, plan.outcome
    metrics = {
        tr("Reservoir now"): (
            tr("{percent:.0f}% full", percent=plan.percent_full),
            tr("level {level:.2f} m", level=planning_inputs.operation.level_m),
        ),
        tr("Peak release"): (
            tr("{flow} m³/s", flow=_format_flow(outcome.release_cms.max())),
            tr("highest inflow from now on: {flow:,.0f} m³/s", flow=planning_inputs.inflow_cms[0].max()),
        ),
    }
    if not planning_inputs.has_ensemble:
        return metrics
    step_cms = planning_inputs.limits.step_cms
    return metrics | {
        tr("Be ready to release"): (
            tr("{flow} m³/s", flow=_format_flow(step_cms * np.ceil(plan.ceiling_cms.max() / step_cms))),
            tr("enough for {fraction:.0%} of possible floods", fraction=planning_inputs.operation.share),
        ),
        _format_exceedance_label(planning_inputs.limits): (
            format_probability(outcome.unsafe_risk),
            tr("if these orders are never revised"),
        ),
    }


def build_risk_table(plan: ReleasePlan, outcomes: Mapping[str, Outcome]) -> pd.DataFrame:
    """Compare `outcomes` in a display table, with a column per schedule."""
    planning_inputs = plan.planning_inputs

    def format_outcome(outcome: Outcome) -> dict[str, str]:
        central_values = {
            tr("Peak outflow, m³/s"): f"{outcome.outflow_cms.max():,.0f}",
            tr("Forced spill, million m³"): format_display_volume(outcome.excess_m3),
            tr("Lowest level, m"): f"{outcome.level_m.min():.1f}",
            tr("End level, m"): f"{outcome.level_m[-1]:.1f}",
        }
        shortage_level_m = planning_inputs.min_end_level_m - SHORTAGE_TOLERANCE_M
        probabilities = {
            _format_exceedance_label(planning_inputs.limits): outcome.unsafe_risk,
            tr("Probability of a forced spill"): outcome.overflow_risk,
            tr("Probability of ending below {level:.1f} m", level=shortage_level_m): outcome.shortage_risk,
        }
        return central_values | {
            label: format_probability(probability)
            for label, probability in probabilities.items()
            if planning_inputs.has_ensemble
        }

    return pd.DataFrame({name: format_outcome(outcome) for name, outcome in outcomes.items()})


def _find_opening_time(plan: ReleasePlan) -> np.datetime64:
    """Return the start of the first hour with a release. `plan` must have one."""
    return plan.planning_inputs.now + int(np.flatnonzero(plan.outcome.release_cms)[0]) * HOUR


def _format_gate_opening(plan: ReleasePlan, time_zone: DisplayZone) -> list[str]:
    """State the opening time if it is after the current order, and the deadline of any downstream warning."""
    opening_time, sentences = _find_opening_time(plan), []
    if not plan.outcome.release_cms[:DECISION_INTERVAL_H].any():
        sentences.append(tr("The gates open at {time}.", time=time_zone.format_time(opening_time)))
    if closed_h := plan.planning_inputs.closed_h:
        warning_time = opening_time - closed_h * HOUR
        sentences.append(tr("Warn people downstream by {time}.", time=time_zone.format_time(warning_time)))
    return sentences


def _format_central_outcome(plan: ReleasePlan) -> str:
    release_cms, level_m = plan.outcome.release_cms, plan.outcome.level_m
    fields = {"lowest": level_m.min(), "peak": _format_flow(release_cms.max()), "end": level_m[-1]}
    if level_m.min() < plan.planning_inputs.operation.level_m - MIN_REPORTED_DRAWDOWN_M:
        return tr(
            "On the central forecast, the level goes down to {lowest:.1f} m, the release peaks at "
            "{peak} m³/s, and the level ends at {end:.1f} m.",
            **fields,
        )
    return tr(
        "On the central forecast, the release peaks at {peak} m³/s and the level ends at {end:.1f} m.",
        **fields,
    )


def _format_exceedance_label(limits: Limits) -> str:
    return tr(
        "Probability of an outflow above {flow} m³/s from now on", flow=_format_flow(limits.safe_release_cms)
    )


def _format_flow(flow_cms: float) -> str:
    """Format `flow_cms`, with up to two decimals below `MIN_INTEGER_FLOW_CMS`."""
    return f"{flow_cms:,.0f}" if flow_cms >= MIN_INTEGER_FLOW_CMS else f"{round(flow_cms, 2):g}"


def _format_limit_names(names: Iterable[EditableLimit]) -> str:
    return join_list_items(str(LIMIT_NAMES[name]) for name in names)
