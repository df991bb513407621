"""The flood storage and the peak release that an inflow hydrograph requires.

Volumes are in m³/s × hours, so an hour's flow and its volume are numerically equal. Each function takes flows
of shape (members, hours) and is non-decreasing in the inflow, which makes the recommended release stable.
"""

import numpy as np

from ..arrays import Floats

BISECTION_STEP_COUNT = 12  # resolves about 1/4,000 of the peak inflow


def compute_required_storage(surplus_cms: Floats, max_storage: float) -> Floats:
    """Compute the empty volume needed at the end of each hour to store `surplus_cms` (inflow - release).

    This is the sequent peak algorithm run backwards from 0 at the last hour:

        required(t) = clip(required(t + 1) + surplus(t + 1), 0, max_storage)

    The result is (members, hours), in m³/s × hours.
    """
    required = np.zeros_like(surplus_cms)
    for hour in reversed(range(required.shape[1] - 1)):
        required[:, hour] = np.minimum(
            np.maximum(required[:, hour + 1] + surplus_cms[:, hour + 1], 0), max_storage
        )
    return required


def compute_remaining_volume(inflow_cms: Floats) -> Floats:
    """Compute the inflow volume after the end of each hour, as (members, hours) in m³/s × hours."""
    return np.asarray(inflow_cms.sum(axis=1, keepdims=True) - inflow_cms.cumsum(axis=1))


def find_min_peak_release_cms(
    inflow_cms: Floats, allowed_cms: Floats, initial_storage: float, max_storage: float
) -> Floats:
    """Find by bisection each member's lowest peak release for which storage never exceeds `max_storage`.

    Both storages are in m³/s × hours above the floor. No hour releases more than `allowed_cms` (members,
    hours), or any water from below the floor. The result is (members,), and is the peak inflow where no
    release is feasible.
    """
    no_release_storage = np.maximum(initial_storage + inflow_cms.cumsum(axis=1), 0)
    lower_cms, upper_cms = np.zeros(len(inflow_cms)), inflow_cms.max(axis=1)
    for _ in range(BISECTION_STEP_COUNT):
        trial_cms = (lower_cms + upper_cms) / 2
        balance = no_release_storage - np.minimum(trial_cms[:, None], allowed_cms).cumsum(axis=1)
        # Add back any release that would have drawn the storage below the floor.
        storage = balance - np.minimum(np.minimum.accumulate(balance, axis=1), 0)
        is_feasible = storage.max(axis=1) <= max_storage
        lower_cms = np.where(is_feasible, lower_cms, trial_cms)
        upper_cms = np.where(is_feasible, trial_cms, upper_cms)
    return np.asarray(upper_cms)
