"""The perfect-foresight benchmark: the optimal release for a given hydrograph, as a linear programme.

Volumes are in m³/s × hours, measured from the floor.
"""

import numpy as np

from ..arrays import Floats
from .routing import Dam

# Objective weights, in descending priority.
SPILL_COST = 1000
SHORTFALL_COST = 10  # per unit of final storage below the initial storage
PEAK_COST = 1
WATER_COST = 1e-3
CHANGE_COST = 1e-4


def solve_foresight_release_cms(dam: Dam, level_m: float, inflow_cms: Floats) -> Floats:
    """Return the optimal release in m³/s for the hourly `inflow_cms` (hours,), starting at `level_m`.

    In descending priority, it minimises forced spill, the final storage shortfall, the peak outflow, the
    volume released and the total change of release. It has the plan's limits, except the nonlinear limit on
    rising faster than the inflow. The outlet capacity is linearised between the floor and the full level.
    Raises `ArithmeticError` if the solver fails.
    """
    from scipy.optimize import LinearConstraint, milp  # slow import, needed only here

    limits, hour_count = dam.limits, len(inflow_cms)
    initial_storage, full_storage = dam.to_pool_storage(level_m), dam.full_storage
    at_floor_cms, at_full_cms = limits.interpolate_capacity_cms(
        np.array([limits.floor_m, limits.full_level_m])
    )
    capacity_slope = (at_full_cms - at_floor_cms) / full_storage

    # Each variable is a selection matrix on the solution vector, so that constraints read as formulas.
    sizes = [hour_count, hour_count, hour_count - 1, 1, 1]
    release, spill, absolute_change, peak, shortfall = np.split(np.eye(sum(sizes)), np.cumsum(sizes)[:-1])
    cumulative_outflow, change = (release + spill).cumsum(axis=0), np.diff(release, axis=0)
    no_release_storage = initial_storage + inflow_cms.cumsum()  # storage = this - `cumulative_outflow`
    above_floor = np.maximum(no_release_storage, 0)

    # Each item is (A, b) of a constraint A x ≤ b.
    upper_bounds = {
        "floor": (cumulative_outflow, above_floor),
        "full_level": (-cumulative_outflow, full_storage - no_release_storage),
        "final_storage": (
            cumulative_outflow[-1:] - shortfall,
            no_release_storage[-1] - min(initial_storage, full_storage),
        ),
        "outlet_capacity": (
            release + capacity_slope * cumulative_outflow,
            at_floor_cms + capacity_slope * above_floor,
        ),
        "statutory_peak": (
            release,
            np.maximum(np.maximum.accumulate(inflow_cms), limits.safe_release_cms),
        ),
        "ramp_rate": (absolute_change, limits.ramp_cms_per_h),
        "absolute_increase": (change - absolute_change, 0),
        "absolute_decrease": (-change - absolute_change, 0),
        "peak_outflow": (release + spill - peak, 0),
    }
    costs = (
        SPILL_COST * spill.sum(axis=0)
        + SHORTFALL_COST * shortfall[0]
        + PEAK_COST * peak[0]
        + WATER_COST * cumulative_outflow[-1]
        + CHANGE_COST * absolute_change.sum(axis=0)
    )
    result = milp(
        costs, constraints=[LinearConstraint(rows, ub=bound) for rows, bound in upper_bounds.values()]
    )
    if not result.success:
        raise ArithmeticError(f"The programme for perfect foresight was not solved: {result.message}")
    return np.asarray(np.maximum(release @ result.x, 0))
