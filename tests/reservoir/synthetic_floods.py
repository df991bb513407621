"""Synthetic floods and planning inputs for the release plan's tests."""

import numpy as np

from core.arrays import HOUR
from core.reservoir.planning_inputs import Operation, PlanningInputs
from core.reservoir.routing import Dam

START_TIME = np.datetime64("2030-08-01T00", "s")


def make_planning_inputs(dam, inflow, level_m, **operation):
    inflow = np.atleast_2d(np.asarray(inflow, dtype=float))
    time = START_TIME + HOUR * np.arange(1, inflow.shape[1] + 1)
    return PlanningInputs(dam, Operation(level_m, **operation), time, inflow)


def make_dam(reservoir, **edits):
    return Dam(reservoir.curve, reservoir.limits.apply_edits(**edits))


def make_flood_ensemble(peak_cms, peak_h, width_h, member_count=20, hour_count=110):
    """Return hydrographs with a fast rise and slow recession. All but member 0 vary in size and timing."""
    rng = np.random.default_rng(0)
    log_scale, delay_h = (np.append(0, rng.normal(0, std, member_count - 1))[:, None] for std in (0.3, 4))
    from_peak = (np.arange(hour_count) - peak_h - delay_h) / width_h
    shape = np.where(from_peak < 0, np.exp(-(from_peak**2)), (1 + from_peak**2) ** -0.9)
    return 30 + peak_cms * np.exp(log_scale) * shape
