"""Merging of the release rule's many small steps into a few gate orders, within every limit."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from .planning_inputs import PlanningInputs
from .routing import HOUR_S
from .rule import DECISION_INTERVAL_H

# Maximum deviations from the rule's storage, as fractions of the volume between the floor and the full level.
MAX_STORAGE_DEVIATION, MAX_END_STORAGE_DEVIATION = 0.2, 0.03
MAX_END_STORAGE_LOSS = 0.005  # applies if the final level is below the initial level
VIOLATION_TOLERANCE = 1e-6


class Violations(NamedTuple):
    """The hourly exceedance of each limit, as (hours,) in m³/s or m³/s × hours; 0 where the limit is met.

    The statutory limits are Taiwan's rules for a rising reservoir, and are waived when the dam is in danger.
    """

    full_level: Floats
    floor_and_outlets: Floats
    ramp_rate: Floats
    statutory_peak: Floats
    statutory_rise: Floats


def compute_violations(inputs: PlanningInputs, release_cms: Floats) -> Violations:
    """Compute by how much the hourly `release_cms` exceeds each limit, on the central forecast."""
    dam, limits, inflow_cms = inputs.dam, inputs.limits, inputs.central_inflow_cms
    start_m3 = float(dam.curve.to_volume_m3(inputs.operation.level_m))
    storage_m3 = start_m3 + (inflow_cms - release_cms).cumsum() * HOUR_S
    max_storage_m3 = np.maximum(dam.full_m3, np.append(start_m3, storage_m3[:-1]))
    previous_cms = inputs.operation.release_now_cms
    change_cms = np.diff(release_cms, prepend=release_cms[0] if previous_cms is None else previous_cms)
    exceedances = Violations(
        full_level=(storage_m3 - max_storage_m3) / HOUR_S,
        floor_and_outlets=release_cms - dam.compute_max_release_cms(storage_m3 + release_cms * HOUR_S),
        ramp_rate=abs(change_cms) - limits.ramp_cms_per_h,
        statutory_peak=release_cms - np.maximum(inputs.running_peak_cms, limits.safe_release_cms),
        statutory_rise=np.where(release_cms < inflow_cms, change_cms - inputs.statutory_rise_cms, 0),
    )
    return Violations(*(np.maximum(exceedance, 0) for exceedance in exceedances))


def merge_orders(inputs: PlanningInputs, rule_cms: Floats) -> Floats:
    """Greedily merge adjacent steps of the hourly `rule_cms`, most similar first.

    A merge must stay near the rule's storage, and exceed no limit by more than the rule does. The releases
    up to the next decision and the peak release are unchanged.
    """
    max_violations = np.array(compute_violations(inputs, rule_cms)) + VIOLATION_TOLERANCE

    def is_acceptable(candidate_cms: Floats) -> bool:
        return (
            _preserves_current_order_and_peak(inputs, candidate_cms, rule_cms)
            and _is_near_rule_storage(inputs, candidate_cms, rule_cms)
            and bool((np.array(compute_violations(inputs, candidate_cms)) <= max_violations).all())
        )

    release_cms, rejected_spans = rule_cms, set()
    while True:
        for span in _list_merge_spans(release_cms):
            if span in rejected_spans:
                continue
            candidates = _iter_merge_candidates(release_cms, *span, inputs.limits.step_cms)
            if (merged_cms := next(filter(is_acceptable, candidates), None)) is not None:
                release_cms = merged_cms
                break
            rejected_spans.add(span)
        else:
            return release_cms


def _list_merge_spans(release_cms: Floats) -> list[tuple[int, int]]:
    """Return (start, end) of every two or three adjacent steps, sorted by the volume a merge shifts."""
    edges = [0, *(np.flatnonzero(np.diff(release_cms)) + 1).tolist(), len(release_cms)]
    spans = [*zip(edges, edges[2:], strict=False), *zip(edges, edges[3:], strict=False)]
    return sorted(spans, key=lambda span: _sum_absolute_deviation(release_cms[slice(*span)]))


def _sum_absolute_deviation(release_cms: Floats) -> float:
    return float(abs(release_cms - release_cms.sum() / len(release_cms)).sum())


def _iter_merge_candidates(release_cms: Floats, start: int, end: int, step_cms: float) -> Iterator[Floats]:
    """Yield `release_cms` with `start:end` set to one value, nearest to the span's mean first.

    The values are the mean rounded down and up to `step_cms`, and the span's first and last release.
    """
    mean = release_cms[start:end].mean()
    values = {
        step_cms * (mean // step_cms),
        step_cms * (mean // step_cms + 1),
        release_cms[start],
        release_cms[end - 1],
    }
    for value in sorted(values, key=lambda value: abs(value - mean)):
        yield np.concatenate([release_cms[:start], np.full(end - start, value), release_cms[end:]])


def _preserves_current_order_and_peak(inputs: PlanningInputs, release_cms: Floats, rule_cms: Floats) -> bool:
    fixed_hours = slice(max(DECISION_INTERVAL_H, inputs.closed_h))
    return bool(
        (release_cms[fixed_hours] == rule_cms[fixed_hours]).all() and release_cms.max() == rule_cms.max()
    )


def _is_near_rule_storage(inputs: PlanningInputs, release_cms: Floats, rule_cms: Floats) -> bool:
    """Return whether the storage under `release_cms` is within the maximum deviations from the rule's."""
    deficit_fraction = (release_cms - rule_cms).cumsum() / inputs.dam.full_storage
    is_net_drawdown = release_cms.sum() > inputs.central_inflow_cms.sum()
    max_end_deficit = MAX_END_STORAGE_LOSS if is_net_drawdown else MAX_END_STORAGE_DEVIATION
    return bool(
        abs(deficit_fraction).max() <= MAX_STORAGE_DEVIATION
        and -MAX_END_STORAGE_DEVIATION <= deficit_fraction[-1] <= max_end_deficit
    )
