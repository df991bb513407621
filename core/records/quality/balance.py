"""The rate-of-change tests and the water balance, in which level, inflow and release check each other.

    S(t) = S(t - 1) + inflow(t) - release(t),  with S in m³/s × hours

The hours are processed in order. Each quantity is an interval: a reading with its error or, for a missing or
rejected one, whatever can follow the last value in use. The balance closes if the two sides overlap.
"""

import math
from collections.abc import Container
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from ...arrays import Bools, Floats
from .flags import Check
from .interval import Interval
from .limits import GaugeLimits

INFLOW, RELEASE, LEVEL = "inflow_cms", "release_cms", "level_m"
FLOW_ERROR_FRACTION = 0.1  # assumed
FLOW_ERROR_FLOOD_FRACTION = 0.05  # covers withdrawals, which are 7-18 m³/s at Shihmen
CURVE_ERROR_FRACTION = 0.15  # of a change in storage; silt changed Shihmen's by 8% in five years
MIN_LEVEL_ERROR_M = 0.01
LEVEL_RESOLUTIONS_M = (1, 0.5, 0.1, 0.05)  # to which people round a level
MAX_BOUNDED_GAP_H = 6  # assumed: over this time, a flow stays between its readings
DROPOUT_FLOOD_FRACTION, MAX_DROPOUT_H = 0.25, 24  # assumed: a higher inflow does not fall to 0 in this time
DROPOUT_RAIN_MM_H = 2  # assumed: nor is the inflow 0 in such rain
SUSPECT_ERROR_FRACTION = 0.5  # of the summed errors; independent ones seldom add up to more
GATE_MOVE_ERROR_FRACTION = 0.25  # assumed: a smaller change of the estimated release is noise
MIN_TREND_RATIO = 3  # assumed: an inflow is wrong if it changes this many times as much as the balance's


@dataclass(frozen=True)
class Fault:
    """A failed check of one reading. See `Flag` for the fields."""

    check: Check
    is_rejected: bool = True


@dataclass(frozen=True)
class BalanceResult:
    """The faults, and the values that the balance gives, both by (hour index, column)."""

    faults: dict[tuple[int, str], Fault] = field(default_factory=dict)
    estimates: dict[tuple[int, str], float] = field(default_factory=dict)


@dataclass(frozen=True)
class _Flow:
    """The inflow or the release of one hour. `reading` and `last`, the last value in use, may be NaN.

    `expected` holds the values that can follow `last`. `measured` is the reading with its error; in a short
    gap, the range of its two ends; and else `expected`. `failed_check` is the check that the reading fails
    on its own.
    """

    reading: float
    last: float
    is_repeat: bool
    expected: Interval
    measured: Interval
    failed_check: Check | None


@dataclass(frozen=True)
class _Hour:
    """The evidence of one hour.

    `net` is the change of storage that the level shows, or `None`. `is_exact` is true if that is the
    difference of two consecutive readings.
    """

    inflow: _Flow
    release: _Flow
    net: Interval | None
    is_exact: bool
    is_level_repeat: bool

    def compute_net_flow(self, excluded: Container[str]) -> Interval:
        """Return inflow minus release, without the readings of the `excluded` columns."""
        inflow = self.inflow.expected if INFLOW in excluded else self.inflow.measured
        return inflow - (self.release.expected if RELEASE in excluded else self.release.measured)

    def closes_without(self, *excluded: str) -> bool:
        """Return whether the balance can close without the readings of the `excluded` columns."""
        return self.net is None or self.net.overlaps(self.compute_net_flow(excluded))

    @property
    def is_marginal(self) -> bool:
        """Whether the balance closes only if most of the errors are at their limits."""
        assert self.net is not None
        residual = self.net - self.compute_net_flow(())
        return abs(residual.midpoint) > SUSPECT_ERROR_FRACTION * residual.radius


class BalanceFilter:
    """Checks hourly `readings`, which map each of `INFLOW`, `RELEASE` and `LEVEL` to an array with NaN gaps.

    `is_flat` marks inflows that fail the flat-line test, and `recent_rain_mm_h` allows faster rises. The
    (hour index, column) keys in `confirmed` never fail.
    """

    def __init__(
        self,
        readings: dict[str, Floats],
        is_flat: Bools,
        recent_rain_mm_h: Floats,
        limits: GaugeLimits,
        confirmed: Container[tuple[int, str]],
    ) -> None:
        self._readings: dict[str, list[float]] = {name: values.tolist() for name, values in readings.items()}
        self._is_flat, self._recent_rain_mm_h = is_flat, recent_rain_mm_h
        self._limits, self._confirmed = limits, confirmed
        self._level_error_m = _infer_level_error_m(readings[LEVEL])
        self._gap_bounds = {column: _bound_short_gaps(readings[column]) for column in (INFLOW, RELEASE)}
        self._last = dict.fromkeys((INFLOW, RELEASE), (0, math.nan))  # the hour index, and the value
        self._storage: Interval | None = None
        self._is_storage_measured = False
        self._result = BalanceResult()

    def run(self) -> BalanceResult:
        """Process every hour, and return the result."""
        for index in range(len(self._is_flat)):
            storage = self._measure_storage(index)
            hour = self._build_hour(index, storage)
            faults = {
                column: fault
                for column, fault in _diagnose(hour).items()
                if (index, column) not in self._confirmed and not math.isnan(self._readings[column][index])
            }
            self._result.faults.update({(index, column): fault for column, fault in faults.items()})
            rejected = [column for column, fault in faults.items() if fault.is_rejected]
            self._update_flows(index, hour, rejected)
            self._update_storage(index, hour, storage, faults)
        return self._result

    def _measure_storage(self, index: int) -> Interval | None:
        pool, level_m = self._limits.pool, self._readings[LEVEL][index]
        if pool is None or math.isnan(level_m):
            return None
        return Interval(*(pool.to_storage(level_m + sign * self._level_error_m) for sign in (-1, 1)))

    def _build_hour(self, index: int, storage: Interval | None) -> _Hour:
        net = None
        if storage is not None and self._storage is not None:
            change = storage - self._storage
            net = change.widen(CURVE_ERROR_FRACTION * max(change.low, -change.high, 0))
        is_exact = net is not None and self._is_storage_measured
        inflow, release = (self._build_flow(index, column) for column in (INFLOW, RELEASE))
        return _Hour(inflow, release, net, is_exact, self._is_repeat(index, LEVEL))

    def _build_flow(self, index: int, column: str) -> _Flow:
        reading, (last_index, last) = self._readings[column][index], self._last[column]
        expected, flood_cms = self._predict_flow(index, column), self._limits.site.flood_cms
        is_repeat = self._is_repeat(index, column)
        if math.isnan(reading):
            between = self._gap_bounds[column].get(index)
            measured = expected if between is None else _add_flow_error(between, flood_cms)
            return _Flow(reading, last, is_repeat, expected, measured, None)
        measured = _add_flow_error(Interval(reading, reading), flood_cms)
        if (index, column) in self._confirmed:
            return _Flow(reading, last, False, measured, measured, None)
        was_high = last > DROPOUT_FLOOD_FRACTION * flood_cms and index - last_index <= MAX_DROPOUT_H
        failed_check: Check | None = None
        if (
            column == INFLOW
            and reading == 0
            and (was_high or self._recent_rain_mm_h[index] >= DROPOUT_RAIN_MM_H)
        ):
            failed_check = "dropout"
        elif column == INFLOW and self._is_flat[index]:
            failed_check = "flat"
        elif not math.isnan(last) and reading not in expected:
            failed_check = "rate"
        return _Flow(reading, last, is_repeat, expected, measured, failed_check)

    def _predict_flow(self, index: int, column: str) -> Interval:
        limits, (last_index, last) = self._limits, self._last[column]
        if math.isnan(last):
            if column == RELEASE and self._storage is not None:
                return Interval(
                    0, limits.compute_max_release_cms(self._storage.low) + limits.inflow_offset_cms
                )
            return limits.get_range(column)
        if column == RELEASE:
            return limits.predict_release_cms(last, index - last_index)
        return limits.predict_inflow_cms(last, index - last_index, self._recent_rain_mm_h[index])

    def _is_repeat(self, index: int, column: str) -> bool:
        return index > 0 and self._readings[column][index] == self._readings[column][index - 1]

    def _update_flows(self, index: int, hour: _Hour, rejected: list[str]) -> None:
        """Store the hour's accepted flows, and estimate one that is unknown from the other and the level."""
        flows = {INFLOW: hour.inflow, RELEASE: hour.release}
        accepted = {
            column: flow.reading
            for column, flow in flows.items()
            if column not in rejected and not math.isnan(flow.reading)
        }
        if len(accepted) == 1 and hour.is_exact and LEVEL not in rejected:
            column = RELEASE if INFLOW in accepted else INFLOW
            if (estimate := _estimate_flow(hour, column, self._limits)) is not None:
                accepted[column] = self._result.estimates[index, column] = estimate
        self._last |= {column: (index, value) for column, value in accepted.items()}

    def _update_storage(
        self, index: int, hour: _Hour, measured: Interval | None, faults: dict[str, Fault]
    ) -> None:
        """Set the storage from the level, or else carry it forward. After a suspect hour, allow for both."""
        rejected = [column for column, fault in faults.items() if fault.is_rejected]
        carried = self._storage and self._storage + hour.compute_net_flow(rejected)
        self._is_storage_measured = measured is not None and LEVEL not in faults
        if measured is None or LEVEL in rejected:
            self._storage = carried
        else:
            self._storage = measured.merge(carried) if carried and LEVEL in faults else measured
        has_flows = not math.isnan(hour.inflow.reading + hour.release.reading) and rejected == [LEVEL]
        if hour.is_exact and has_flows and carried and self._limits.pool:
            self._result.estimates[index, LEVEL] = self._limits.pool.to_level_m(carried.midpoint)


def _diagnose(hour: _Hour) -> dict[str, Fault]:
    """Return the simplest set of faults that explains `hour`, by column."""
    flows = {INFLOW: hour.inflow, RELEASE: hour.release}
    own_faults = {column: Fault(flow.failed_check) for column, flow in flows.items() if flow.failed_check}
    has_all_readings = hour.is_exact and not math.isnan(hour.inflow.reading + hour.release.reading)
    if has_all_readings and hour.closes_without():
        # The level confirms a sharp rise. It cannot confirm a sharp fall, because operators compute the
        # inflow from the level, and an error in that affects both.
        is_sharp_fall = hour.inflow.reading < hour.inflow.expected.low
        if is_sharp_fall or (hour.is_marginal and hour.inflow.failed_check in ("flat", "dropout")):
            return {INFLOW: own_faults[INFLOW]}
        return {LEVEL: Fault("balance", is_rejected=False)} if hour.is_marginal else {}
    for columns in (own_faults.keys(), (), *([column] for column in own_faults)):
        if hour.closes_without(*columns):
            return {column: own_faults[column] for column in columns}
    return own_faults | _attribute_imbalance(hour, list(own_faults))


def _attribute_imbalance(hour: _Hour, excluded: list[str]) -> dict[str, Fault]:
    """Return the fault that explains why the balance does not close, even without the `excluded` flows."""
    assert hour.net is not None
    inflow, release = hour.inflow, hour.release
    implied_release_cms = (inflow.measured - hour.net).midpoint
    is_last_closer = abs(release.last - implied_release_cms) < abs(release.reading - implied_release_cms)
    if is_last_closer and hour.closes_without(RELEASE, *excluded):
        # The gates may have moved just before the reading, but 0 is also what a failed gauge reports.
        return {RELEASE: Fault("dropout") if release.reading == 0 else Fault("balance", is_rejected=False)}
    if hour.is_level_repeat:
        return {LEVEL: Fault("flat")}
    if hour.closes_without(INFLOW, *excluded):
        if inflow.is_repeat:
            return {INFLOW: Fault("flat")}
        implied_change_cms = hour.net.midpoint + release.reading - inflow.last
        if hour.is_exact and abs(inflow.reading - inflow.last) > MIN_TREND_RATIO * abs(implied_change_cms):
            return {INFLOW: Fault("balance")}
    is_level_possible = any(hour.closes_without(column, *excluded) for column in (INFLOW, RELEASE))
    return {LEVEL: Fault("balance", is_rejected=not is_level_possible)}


def _estimate_flow(hour: _Hour, column: str, limits: GaugeLimits) -> float | None:
    """Solve the balance for `column`. Return `None` if the result is too uncertain or implausible."""
    assert hour.net is not None
    if column == INFLOW:
        flow, bounds = hour.inflow, hour.net + hour.release.measured
    else:
        flow, bounds = hour.release, hour.inflow.measured - hour.net
        if math.isnan(flow.last):  # The balance cannot tell closed gates from a small release.
            return None
        if abs(flow.last - bounds.midpoint) < GATE_MOVE_ERROR_FRACTION * bounds.radius:
            return flow.last
    estimate = max(bounds.midpoint, 0)
    is_precise = bounds.radius <= (estimate + limits.inflow_offset_cms) / 2
    return estimate if is_precise and estimate in flow.expected else None


def _add_flow_error(flow: Interval, flood_cms: float) -> Interval:
    scaled = Interval(flow.low * (1 - FLOW_ERROR_FRACTION), flow.high * (1 + FLOW_ERROR_FRACTION))
    return scaled.widen(FLOW_ERROR_FLOOD_FRACTION * flood_cms)


def _bound_short_gaps(flow_cms: Floats) -> dict[int, Interval]:
    """Return the range of the two readings around each hour index in a gap of up to `MAX_BOUNDED_GAP_H`."""
    return {
        index: Interval(*sorted(flow_cms[[start, end]].tolist()))
        for start, end in pairwise(np.flatnonzero(np.isfinite(flow_cms)).tolist())
        if end - start <= MAX_BOUNDED_GAP_H
        for index in range(start + 1, end)
    }


def _infer_level_error_m(level_m: Floats) -> float:
    """Return half of the step to which most of `level_m` are rounded, and at least `MIN_LEVEL_ERROR_M`."""
    levels_m = level_m[np.isfinite(level_m)]
    for step_m in LEVEL_RESOLUTIONS_M:
        is_rounded = np.isclose(levels_m / step_m, np.round(levels_m / step_m), rtol=0)
        if 2 * is_rounded.sum() > len(levels_m):
            return step_m / 2
    return MIN_LEVEL_ERROR_M
