"""The paper's Markov dissimilarity: the cost of coding one set of tracks with another's motion model.

Pace is the length of a six-hour step in degrees, and heading its angle from due east. The change of each from
one step to the next is modelled as normal.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...arrays import Floats
from ...errors import InputError
from ...geo import wrap_degrees
from ...tracks.track import Track

PUBLISHED_ALPHA = 0.8
PUBLISHED_THRESHOLD_DEG = 10.0
# Changes are quantised to best-track precision: 0.1°, which rotates a typical step by about 5°.
PACE_QUANTUM_DEG = 0.1
HEADING_QUANTUM_DEG = 5.0


@dataclass(frozen=True, eq=False)
class MotionChanges:
    """Step-to-step changes of pace and heading, in degrees. The two arrays may differ in length."""

    pace_deg: Floats
    heading_deg: Floats


def compute_motion_changes(
    tracks: Sequence[Track], threshold_deg: float = PUBLISHED_THRESHOLD_DEG
) -> MotionChanges:
    """Return the changes of pace and heading between six-hourly steps, within each of `tracks`.

    A change is omitted if the pace changes by more than `threshold_deg` degrees per step.
    """
    resampled_tracks = [track.resample_fixes() for track in tracks]
    # A NaN after each storm prevents a step from spanning two storms.
    lat = np.concatenate([np.append(track.lat, np.nan) for track in resampled_tracks])
    lon = np.concatenate([np.append(track.lon, np.nan) for track in resampled_tracks])
    east, north = wrap_degrees(np.diff(lon)), np.diff(lat)
    pace = np.hypot(east, north)
    # A stationary storm has no heading.
    heading = np.where(pace > 0, np.degrees(np.arctan2(north, east)), np.nan)
    is_within_threshold = np.abs(np.diff(pace)) <= threshold_deg
    turns = wrap_degrees(np.diff(heading))[is_within_threshold]
    return MotionChanges(np.diff(pace)[is_within_threshold], turns[np.isfinite(turns)])


def compute_code_lengths(sequences: Sequence[Floats], quantum: float) -> Floats:
    """Return `[s, m]`: the code length in nats of sequence s under the normal fitted to sequence m.

    A value, rounded to `quantum`, costs -log(density × quantum). Standard deviations are at least `quantum`,
    so every cost is positive. Raises `InputError` if a sequence is empty.
    """
    if min(map(len, sequences)) == 0:
        raise InputError("One set of tracks has no change of motion left. Raise the pace threshold.")
    count = np.array([len(values) for values in sequences])
    mean = np.array([values.mean() for values in sequences])
    variance = np.array([values.var() for values in sequences])
    model_variance = np.maximum(variance, quantum**2)
    mean_squared_deviation = variance[:, None] + (mean[:, None] - mean) ** 2
    log_normaliser = np.log(2 * np.pi * model_variance / quantum**2)
    return np.asarray(count[:, None] * (log_normaliser + mean_squared_deviation / model_variance) / 2)


def compute_markov_distances(changes: Sequence[MotionChanges], alpha: float = PUBLISHED_ALPHA) -> Floats:
    """Return the (sets, sets) matrix α D_pace + (1 - α) D_heading, for `alpha` from 0 to 1.

    D = c(s1|m2)/c(s1|m1) + c(s2|m1)/c(s2|m2) - 2, where c is a code length. This is our interpretation of
    the paper's equation 7, shifted to be zero for equal sets.
    """
    pace = _compute_dissimilarity(
        compute_code_lengths([group_changes.pace_deg for group_changes in changes], PACE_QUANTUM_DEG)
    )
    heading = _compute_dissimilarity(
        compute_code_lengths([group_changes.heading_deg for group_changes in changes], HEADING_QUANTUM_DEG)
    )
    return alpha * pace + (1 - alpha) * heading


def _compute_dissimilarity(code_lengths: Floats) -> Floats:
    ratio = code_lengths / np.diag(code_lengths)[:, None]
    return np.asarray(np.maximum(ratio + ratio.T - 2, 0))
