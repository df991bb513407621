"""The default network's inputs and forward pass, without importing PyTorch.

An LSTM reads the last 48 h of movement and pressure. Its final state, the position and the time of year feed
a two-layer head, which predicts all leads at once. Training runs the same `apply_head` on tensors.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from ..arrays import Bools, Float32Array, Floats
from .cases import LEAD_H, ForecastCases

Weights = dict[str, Float32Array]
Array = TypeVar("Array", bound=Any)

STEP_SCALE_KM = 100.0
PRESSURE_SCALE_HPA = 25.0
TYPICAL_HPA = 985.0
OUTPUT_SIZE = 4 * len(LEAD_H)
_BASIN_LON = (95.0, 200.0)
_PLAUSIBLE_HPA = (870, 1020)
# Approximate mean and spread of the basin's fixes, which scale the inputs to order one.
TYPICAL_LAT, TYPICAL_LON, LON_SCALE = 20, 135, 15
_LAT_SCALE, _MAX_LAT = 8, 60
_TURN_GAIN, _DEEPENING_GAIN, _CURVE_GAIN = 2, 4, 3
_SPEED_OFFSET = 0.2  # Added to the speed, so that a stationary storm has a zero heading vector.
_SECONDS_PER_DAY = 86400


@dataclass(frozen=True)
class NetworkInputs:
    """`sequence` is (cases, steps, features) and `context` (cases, features), both scaled to order one.

    `pressure_hpa` (cases, 1) is the initial pressure to which the predicted changes apply.
    """

    sequence: Float32Array
    context: Float32Array
    pressure_hpa: Floats


def is_in_basin(cases: ForecastCases) -> Bools:
    """Return whether each case is in the west Pacific, the region that the network was trained on."""
    lon = cases.lon[:, 0] % 360
    return (cases.lat[:, 0] >= 0) & (lon >= _BASIN_LON[0]) & (lon <= _BASIN_LON[1])


def build_network_inputs(cases: ForecastCases, use_longitude: Bools | None = None) -> NetworkInputs:
    """Build the network's inputs for `cases`. Missing values are zero.

    Each step of the sequence has the east and north movement and its change, the pressure deficit and its
    change, and two availability flags. The context has the last step, the mean motion, the position, and the
    time of year and of day. Longitude features are zero except where `use_longitude` (default: in the basin).
    """
    use_longitude = is_in_basin(cases) if use_longitude is None else use_longitude
    east, north = (km / STEP_SCALE_KM for km in cases.compute_past_steps_km())
    north = north * cases.hemisphere
    depth = (TYPICAL_HPA - np.clip(cases.past_hpa, *_PLAUSIBLE_HPA)) / PRESSURE_SCALE_HPA
    turn_east, turn_north = (_TURN_GAIN * np.diff(axis, prepend=np.nan) for axis in (east, north))
    steps = [east, north, turn_east, turn_north, depth[:, 1:], _DEEPENING_GAIN * np.diff(depth)]
    sequence = np.nan_to_num(np.stack([*steps, np.isfinite(east), np.isfinite(depth[:, 1:])], axis=-1))

    lat = (np.minimum(np.abs(cases.lat[:, 0]), _MAX_LAT) - TYPICAL_LAT) / _LAT_SCALE
    lon = (cases.lon[:, 0] % 360 - TYPICAL_LON) / LON_SCALE
    season = cases.season_angle
    solar_time = 2 * np.pi * cases.time.astype(np.int64) / _SECONDS_PER_DAY + np.radians(cases.lon[:, 0])
    longitude_features = [lon, np.ones_like(lon), *_encode_angles(2 * lon, 4 * lon)]
    context = np.column_stack(
        [
            sequence[:, -1],
            *_compute_motion_features(east, north),
            lat,
            *_encode_angles(season, 2 * season, solar_time, 2 * lat),
            *(use_longitude * value for value in longitude_features),
        ]
    )
    pressure = TYPICAL_HPA - PRESSURE_SCALE_HPA * np.nan_to_num(depth[:, -1:])
    return NetworkInputs(sequence.astype(np.float32), context.astype(np.float32), pressure)


def apply_head(
    weights: Mapping[str, Array], state: Array, context: Array, activation: Callable[[Array], Array]
) -> tuple[Array, Array, Array, Array]:
    """Return east and north offsets, pressure decrease and log radius, in scaled units, each (cases, leads).

    The layers predict each step's movement as a correction to half of the last observed step; the offsets are
    their cumulative sum.
    """
    hidden = activation(state @ weights["state"] + context @ weights["context"] + weights["first_bias"])
    hidden = activation(hidden @ weights["second"] + weights["second_bias"])
    output = (hidden @ weights["out"] + weights["out_bias"]).reshape(-1, 4, len(LEAD_H))
    east, north = ((output[:, axis] + context[:, axis, None] / 2).cumsum(1) for axis in (0, 1))
    return east, north, output[:, 2], output[:, 3]


def run_network(weights: Weights, inputs: NetworkInputs) -> Floats:
    """Run the network on `inputs`, and stack the results of `apply_head` as (4, cases, leads)."""
    state = compute_lstm_state(weights, inputs.sequence)
    return np.array(apply_head(weights, state, inputs.context, lambda x: x * compute_sigmoid(x)), dtype=float)


def compute_lstm_state(weights: Weights, sequence: Float32Array) -> Float32Array:
    """Return the final hidden state (cases, units) for `sequence` (cases, steps, features).

    As in `torch.nn.LSTM`, each step is c = σ(f) c + σ(i) tanh(g), then h = σ(o) tanh(c).
    """
    recurrent = weights["lstm.weight_hh_l0"].T
    bias = weights["lstm.bias_ih_l0"] + weights["lstm.bias_hh_l0"]
    state = cell = np.zeros((len(sequence), len(recurrent)), dtype=np.float32)
    for step in sequence.swapaxes(0, 1):
        gates = step @ weights["lstm.weight_ih_l0"].T + state @ recurrent + bias
        input_gate, forget_gate, candidate, output_gate = np.split(gates, 4, axis=1)
        cell = compute_sigmoid(forget_gate) * cell + compute_sigmoid(input_gate) * np.tanh(candidate)
        state = compute_sigmoid(output_gate) * np.tanh(cell)
    return state


def compute_sigmoid(x: Float32Array) -> Float32Array:
    """Compute the logistic function through tanh, which cannot overflow."""
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * x))


def _encode_angles(*angles: Floats) -> list[Floats]:
    return [function(angle) for angle in angles for function in (np.sin, np.cos)]


def _compute_motion_features(east: Floats, north: Floats) -> list[Floats]:
    """Return the mean movement over 24 and 48 h, and the last step's speed, heading and rate of turn."""
    means = [np.nanmean(steps[:, -count:], axis=1) for count in (4, 8) for steps in (east, north)]
    speed = np.hypot(east[:, -1], north[:, -1]) + _SPEED_OFFSET
    turn = np.nan_to_num(east[:, -1] * north[:, -2] - north[:, -1] * east[:, -2]) / speed
    return [*means, speed - 1, east[:, -1] / speed, north[:, -1] / speed, _CURVE_GAIN * turn]
