"""The release rule, which converts an inflow ensemble into hourly releases.

Every `DECISION_INTERVAL_H` hours it orders the minimum release that holds the storage below a guide curve,
which reserves flood storage for the forecast inflow. It exceeds the safe release only when the whole flood
pool may be insufficient. The ensemble determines the guide curve, and the orders follow it along the central
forecast. Unlike an optimiser, no step selects between discrete alternatives, so the current order varies
smoothly with the forecast.

This module combines the formulas of `guide_curve`, `release_targets` and `release_limits`. Flows are hourly
means in m³/s. Storage is in m³/s × hours above the floor, so an hour's flow and its volume are equal.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from .flood_storage import find_min_peak_release_cms
from .guide_curve import compute_guide_storage, compute_large_flood_quantile
from .planning_inputs import PlanningInputs
from .release_limits import (
    compute_allowed_release_cms,
    compute_emergency_release_cms,
    limit_ramp_rate,
    limit_statutory_rise,
    limit_to_capacity,
    round_down_to_step,
    round_up_to_step,
)
from .release_targets import (
    RECOVERY_H,
    compute_guide_release_cms,
    compute_inflow_following_release_cms,
    compute_no_spill_release_cms,
    compute_recession_release_cms,
    compute_sustainable_release_cms,
    hedge_peak_release_cms,
)
from .routing import HOUR_S

DECISION_INTERVAL_H = 3
LOOK_AHEAD_H = 12  # a drawdown starts this long before it is due


class ReservoirState(NamedTuple):
    """The storage at the start of planned hour `hour`, and the release before it (None if unknown)."""

    hour: int
    storage: float
    previous_cms: float | None


@dataclass(frozen=True, eq=False)
class FloodMargins:
    """All that the rule takes from the ensemble of `inputs`. Each value is computed on first use."""

    inputs: PlanningInputs

    @cached_property
    def guide_storage(self) -> Floats:
        """The guide curve: the maximum storage at the end of each hour, as (hours,)."""
        inputs = self.inputs
        return compute_guide_storage(
            inputs.inflow_cms,
            inputs.dam.full_storage,
            inputs.target_storage,
            inputs.limits.safe_release_cms,
            inputs.operation.share,
        )

    @cached_property
    def large_flood_release_cms(self) -> float:
        """The minimum peak release that contains a flood at the planning quantile."""
        inputs = self.inputs
        peaks_cms = _find_min_peaks_cms(inputs, _get_initial_state(inputs), inputs.inflow_cms)
        return float(compute_large_flood_quantile(peaks_cms, inputs.operation.share))


def compute_releases_cms(
    inputs: PlanningInputs, margins: FloodMargins, hour_count: int | None = None
) -> Floats:
    """Compute the release in each hour of the central forecast, or in its first `hour_count` hours.

        storage(t + 1) = min(storage(t) + inflow(t) - release(t), max(storage(t), full storage))

    The gates stay closed for `inputs.closed_h` hours. Each order then holds until the next decision.
    """
    inflow_cms = inputs.central_inflow_cms[:hour_count]
    releases_cms, state = np.zeros(len(inflow_cms)), _get_initial_state(inputs)
    for hour in range(len(inflow_cms)):
        if hour >= inputs.closed_h:
            if hour == inputs.closed_h or hour % DECISION_INTERVAL_H == 0:
                order_cms = compute_order_cms(inputs, margins, state)
            releases_cms[hour] = apply_release_limits(inputs, state, order_cms)
        max_storage = max(state.storage, inputs.dam.full_storage)
        storage = min(state.storage + inflow_cms[hour] - releases_cms[hour], max_storage)
        state = ReservoirState(hour + 1, storage, releases_cms[hour])
    return releases_cms


def compute_order_cms(inputs: PlanningInputs, margins: FloodMargins, state: ReservoirState) -> float:
    """Compute the order in `state`: the target release, capped and rounded down to `step_cms`.

        order = min(target, peak cap, peak inflow + drawdown to the target level / RECOVERY_H)

    The first order looks `LOOK_AHEAD_H` hours ahead. Later orders avoid closing gates that would have to
    reopen: up to the peak inflow they continue the previous release as far as it is sustainable, and after
    it they look ahead to the end of the forecast.
    """
    inflow_cms, step_cms = inputs.central_inflow_cms, inputs.limits.step_cms
    if state.hour == inputs.closed_h:
        order_cms = compute_target_cms(inputs, margins, state, LOOK_AHEAD_H)
    elif state.hour <= inflow_cms.argmax():
        continued_cms = min(state.previous_cms or 0, _compute_sustainable_cms(inputs, margins, state))
        order_cms = max(compute_target_cms(inputs, margins, state, LOOK_AHEAD_H), continued_cms)
    else:
        order_cms = round_up_to_step(compute_target_cms(inputs, margins, state, len(inflow_cms)), step_cms)

    if order_cms > inputs.limits.safe_release_cms:  # the peak cap is never lower
        order_cms = min(order_cms, compute_peak_cap_cms(inputs, margins, state))
    drawdown_cms = max(inputs.initial_storage - inputs.target_storage, 0) / RECOVERY_H
    return round_down_to_step(min(order_cms, inputs.running_peak_cms[-1] + drawdown_cms), step_cms)


def compute_target_cms(
    inputs: PlanningInputs, margins: FloodMargins, state: ReservoirState, look_ahead_h: int
) -> float:
    """Compute the minimum constant release that follows the guide curve for `look_ahead_h` hours.

        target = max(min(max(guide, recession), sustainable), no spill before the next decision, 0)

    Each term is a release of `release_targets`.
    """
    inflow_cms, guide_storage = inputs.central_inflow_cms[state.hour :], margins.guide_storage[state.hour :]
    guide_cms = compute_guide_release_cms(
        inflow_cms[:look_ahead_h], state.storage, guide_storage[:look_ahead_h]
    )
    recession_cms = compute_recession_release_cms(inflow_cms, state.storage, inputs.dam.full_storage)
    sustainable_cms = _compute_sustainable_cms(inputs, margins, state)
    empty_storage = _compute_empty_storage(inputs, state)
    no_spill_cms = compute_no_spill_release_cms(inflow_cms[:DECISION_INTERVAL_H], empty_storage)
    return max(min(max(guide_cms, recession_cms), sustainable_cms), no_spill_cms, 0.0)


def compute_peak_cap_cms(inputs: PlanningInputs, margins: FloodMargins, state: ReservoirState) -> float:
    """Compute the maximum order in `state`, which exceeds the safe release only as far as the flood requires.

        cap = max(safe release, hedged central peak, min(inflow-following, large flood's peak), previous)

    Each peak is the minimum release that contains that flood. Continuing the previous release is always
    allowed, since it does not raise the peak.
    """
    safe_cms = inputs.limits.safe_release_cms
    central_peak_cms = _find_min_peaks_cms(inputs, state, inputs.inflow_cms[:1])[0]
    hedged_cms = hedge_peak_release_cms(central_peak_cms, state.storage / inputs.dam.full_storage)
    upcoming_cms = inputs.central_inflow_cms[state.hour : state.hour + DECISION_INTERVAL_H]
    following_cms = compute_inflow_following_release_cms(upcoming_cms, safe_cms)
    return max(
        safe_cms, hedged_cms, min(following_cms, margins.large_flood_release_cms), state.previous_cms or 0
    )


def apply_release_limits(inputs: PlanningInputs, state: ReservoirState, order_cms: float) -> float:
    """Return the release in `state.hour` that is nearest to `order_cms` within the limits.

    In ascending priority, they are:

    1. The statutory limits: the greater of the peak inflow so far and the safe release, and, while the level
       is rising, `inputs.statutory_rise_cms` above the previous release.
    2. The emergency release that avoids a forced spill, up to the peak inflow of the whole flood.
    3. The ramp rate.
    4. The outlet capacity and the floor.
    """
    (hour, storage, previous_cms), dam, limits = state, inputs.dam, inputs.limits
    inflow_cms, step_cms = inputs.central_inflow_cms[hour:], limits.step_cms

    running_peak_cms = round_down_to_step(inputs.running_peak_cms[hour], step_cms)
    statutory_max_cms = max(limits.safe_release_cms, running_peak_cms)
    emergency_cms = compute_emergency_release_cms(
        inflow_cms, _compute_empty_storage(inputs, state), limits.ramp_cms_per_h, statutory_max_cms
    )
    emergency_cms = min(round_up_to_step(emergency_cms, step_cms), inputs.running_peak_cms[-1])
    release_cms = max(min(order_cms, statutory_max_cms), emergency_cms)

    if previous_cms is not None:
        release_cms = limit_ramp_rate(release_cms, previous_cms, limits.ramp_cms_per_h, step_cms)
        if emergency_cms < release_cms < inflow_cms[0]:  # the level is rising, and the dam is not in danger
            statutory_cms = limit_statutory_rise(
                release_cms, previous_cms, inputs.statutory_rise_cms[hour], step_cms
            )
            release_cms = max(statutory_cms, emergency_cms)

    capacity_cms = dam.compute_max_release_cms(dam.floor_m3 + (storage + inflow_cms[0]) * HOUR_S)
    return limit_to_capacity(release_cms, float(capacity_cms), step_cms)


def compute_ceiling_cms(inputs: PlanningInputs, margins: FloodMargins) -> Floats:
    """Compute the release to prepare for, as (hours,), if the flood reaches the planning quantile.

    ceiling = min(allowed release, remaining peak inflow, large flood's peak release)
    """
    allowed_cms = _compute_allowed_cms(inputs, _get_initial_state(inputs), inputs.inflow_cms)
    remaining_peak_cms = np.maximum.accumulate(inputs.inflow_cms[:, ::-1], axis=1)[:, ::-1]
    ceiling_cms = np.minimum(
        compute_large_flood_quantile(allowed_cms, inputs.operation.share),
        compute_large_flood_quantile(remaining_peak_cms, inputs.operation.share),
    )
    return np.asarray(ceiling_cms.clip(max=margins.large_flood_release_cms))


def _get_initial_state(inputs: PlanningInputs) -> ReservoirState:
    return ReservoirState(
        0, inputs.initial_storage, 0.0 if inputs.closed_h else inputs.operation.release_now_cms
    )


def _compute_empty_storage(inputs: PlanningInputs, state: ReservoirState) -> float:
    return max(inputs.dam.full_storage - state.storage, 0)


def _compute_sustainable_cms(inputs: PlanningInputs, margins: FloodMargins, state: ReservoirState) -> float:
    """Compute the maximum constant release that stays above the lowest remaining point of the guide curve."""
    inflow_cms, guide_storage = inputs.central_inflow_cms[state.hour :], margins.guide_storage[state.hour :]
    return compute_sustainable_release_cms(
        inflow_cms, state.storage, guide_storage.min(), DECISION_INTERVAL_H
    )


def _find_min_peaks_cms(inputs: PlanningInputs, state: ReservoirState, inflow_cms: Floats) -> Floats:
    """Find the minimum peak release from `state` on, for each member of `inflow_cms` (members, all hours)."""
    allowed_cms = _compute_allowed_cms(inputs, state, inflow_cms)
    max_storage = max(state.storage, inputs.dam.full_storage)
    return find_min_peak_release_cms(inflow_cms[:, state.hour :], allowed_cms, state.storage, max_storage)


def _compute_allowed_cms(inputs: PlanningInputs, state: ReservoirState, inflow_cms: Floats) -> Floats:
    """Compute the maximum release from `state` on, for each member of `inflow_cms` (members, all hours)."""
    member_peak_cms = np.maximum.accumulate(inflow_cms, axis=1)[:, state.hour :]
    running_peak_cms = np.maximum(member_peak_cms, inputs.running_peak_cms[0])
    open_h = np.arange(state.hour, len(inputs.time)) + 1 - max(state.hour, inputs.closed_h)
    return compute_allowed_release_cms(running_peak_cms, inputs.limits, state.previous_cms, open_h.clip(0))
