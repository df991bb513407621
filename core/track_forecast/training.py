"""Training of the default network with PyTorch. All randomness comes from the seed, not from global state."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch.nn.functional import silu

from ..arrays import Bools
from ..geo import KM_PER_DEGREE
from .cases import LEAD_H, PAST_STEPS, STEP_H, ForecastCases
from .cone import COVERAGE
from .model import RADIUS_UNIT_KM
from .network import (
    OUTPUT_SIZE,
    PRESSURE_SCALE_HPA,
    STEP_SCALE_KM,
    Weights,
    apply_head,
    build_network_inputs,
    is_in_basin,
)

LSTM_UNITS, HEAD_UNITS = 32, 128
BATCH_SIZE = 256
LEARNING_RATE, WEIGHT_DECAY, DROPOUT = 4e-3, 0.3, 0.15
# The loss weight of depressions and extratropical lows, relative to tropical storms.
OTHER_STAGE_WEIGHT = 0.15
RECENCY_HALF_LIFE_YEARS = 40
# Loss weights, relative to the distance error.
_RADIUS_WEIGHT, _PRESSURE_WEIGHT = 0.1, 0.2
# Augmentation: the fractions of cases that lose their longitude, early history or pressure, or are jittered.
_NO_LONGITUDE_FRACTION, _TRUNCATED_FRACTION, _NO_PRESSURE_FRACTION, _JITTERED_FRACTION = 0.05, 0.1, 0.1, 0.15
_MAX_JITTER_KM = 20
# Long leads are mostly noise, and would otherwise dominate the loss.
_LEAD_WEIGHT = torch.tensor(2.5 * (LEAD_H / STEP_H) ** -1.5, dtype=torch.float32)
_RADIUS_UNIT = torch.tensor(RADIUS_UNIT_KM / STEP_SCALE_KM, dtype=torch.float32)
_DISTANCE_SMOOTHING = 1e-4  # Keeps the gradient of the square root finite at zero error.
_MIN_TOTAL_WEIGHT = 1e-6

Batch = dict[str, torch.Tensor]

# Networks this small gain nothing from threads, and one thread makes the summation order deterministic.
torch.set_num_threads(1)


class TrackNetwork(torch.nn.Module):
    """The PyTorch form of the default network, initialised from `weights`. `seed` controls dropout."""

    def __init__(self, weights: Weights, seed: int) -> None:
        super().__init__()
        self.generator = torch.Generator().manual_seed(seed)
        gate_count, feature_count = weights["lstm.weight_ih_l0"].shape
        self.lstm = torch.nn.LSTM(feature_count, gate_count // 4, batch_first=True)
        for name, value in weights.items():
            if not name.startswith("lstm."):
                self.register_parameter(name, torch.nn.Parameter(torch.empty(value.shape)))
        self.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})

    def forward(self, sequence: torch.Tensor, context: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Return the four outputs of `apply_head` for `sequence` and `context` (see `NetworkInputs`)."""
        _, (state, _) = self.lstm(sequence)
        return apply_head(dict(self.named_parameters()), state[0], context, self._apply_activation)

    def _apply_activation(self, values: torch.Tensor) -> torch.Tensor:
        if not self.training:
            return silu(values)
        dropout_mask = torch.rand(values.shape, generator=self.generator) > DROPOUT
        return silu(values) * (dropout_mask / (1 - DROPOUT))

    def export_weights(self) -> Weights:
        """Return a NumPy copy of the state dict."""
        return {name: value.numpy().copy() for name, value in self.state_dict().items()}


def train_network(cases: ForecastCases, epochs: int, seed: int) -> Weights:
    """Train one network from scratch with AdamW on a one-cycle schedule, and return its weights."""
    rng = np.random.default_rng(seed)
    network = TrackNetwork(_initialize_weights(cases, rng), seed)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    step_count = epochs * math.ceil(len(cases) / BATCH_SIZE)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=step_count)
    for _ in range(epochs):
        shuffled = cases.take(rng.permutation(len(cases)))
        use_longitude = is_in_basin(shuffled) & (rng.random(len(cases)) > _NO_LONGITUDE_FRACTION)
        for batch in iter_batches(build_tensors(_augment_cases(shuffled, rng), use_longitude), BATCH_SIZE):
            optimiser.zero_grad()
            torch.autograd.backward(compute_loss(network, batch))
            optimiser.step()
            schedule.step()
    return network.export_weights()


def build_tensors(cases: ForecastCases, use_longitude: Bools | None = None) -> Batch:
    """Build the inputs, targets and target weights of `cases`. A missing target has zero weight."""
    inputs = build_network_inputs(cases, use_longitude)
    east, north = cases.compute_future_offsets_km()
    deepening = (inputs.pressure_hpa - cases.future_hpa) / PRESSURE_SCALE_HPA
    age_years = (cases.time.max() - cases.time) / np.timedelta64(365, "D")
    recency = 0.5 ** (age_years[:, None] / RECENCY_HALF_LIFE_YEARS)
    arrays = {
        "sequence": inputs.sequence,
        "context": inputs.context,
        "east": east / STEP_SCALE_KM,
        "north": north * cases.hemisphere / STEP_SCALE_KM,
        "deepening": deepening,
        "weight": recency * np.where(cases.is_tropical, 1, OTHER_STAGE_WEIGHT) * np.isfinite(east),
        "pressure_weight": recency * np.isfinite(deepening),
    }
    return {name: torch.from_numpy(np.nan_to_num(array.astype(np.float32))) for name, array in arrays.items()}


def compute_loss(network: TrackNetwork, batch: Batch) -> torch.Tensor:
    """Return the scalar loss of `network` on `batch`, a slice of `build_tensors`.

    loss = mean(2.5 (lead / 6 h)^-1.5 d + 0.1 pinball(log d - log radius)) + 0.2 mean(|pressure error|)

    The means are weighted by `batch`. The position error d is in units of 100 km, and pressure in units of
    25 hPa. The pinball loss is that of the `COVERAGE` quantile.
    """
    east, north, deepening, log_radius = network(batch["sequence"], batch["context"])
    distance = ((east - batch["east"]) ** 2 + (north - batch["north"]) ** 2 + _DISTANCE_SMOOTHING).sqrt()
    excess = (distance.detach() / _RADIUS_UNIT).log() - log_radius
    pinball = torch.maximum(COVERAGE * excess, (COVERAGE - 1) * excess)
    weight = batch["weight"] / batch["weight"].sum().clamp(_MIN_TOTAL_WEIGHT)
    track_loss = (weight * (distance * _LEAD_WEIGHT + _RADIUS_WEIGHT * pinball)).sum()
    pressure_loss = (batch["pressure_weight"] * (deepening - batch["deepening"]).abs()).mean()
    return torch.as_tensor(track_loss + _PRESSURE_WEIGHT * pressure_loss)


def iter_batches(data: Batch, batch_size: int) -> Iterator[Batch]:
    """Yield consecutive slices of `data`, each of up to `batch_size` cases."""
    for start in range(0, len(data["context"]), batch_size):
        yield {name: values[start : start + batch_size] for name, values in data.items()}


def _augment_cases(cases: ForecastCases, rng: np.random.Generator) -> ForecastCases:
    """Degrade random cases to resemble real-time input: a short history, no pressure, or position noise."""
    column_shape = (len(cases), 1)
    first_step = np.where(
        rng.random(column_shape) < _TRUNCATED_FRACTION, rng.integers(0, PAST_STEPS, column_shape), 0
    )
    nan_if_truncated = np.where(np.arange(PAST_STEPS + 1) < first_step, np.nan, 0)
    jitter_deg = (
        (rng.random(column_shape) < _JITTERED_FRACTION)
        * rng.uniform(0, _MAX_JITTER_KM, column_shape)
        / KM_PER_DEGREE
    )
    lat_noise_deg, lon_noise_deg = jitter_deg * rng.standard_normal((2, *nan_if_truncated.shape))
    nan_if_no_pressure = np.where(rng.random(column_shape) < _NO_PRESSURE_FRACTION, np.nan, 0)
    return replace(
        cases,
        past_lat=cases.past_lat + nan_if_truncated + lat_noise_deg,
        past_lon=cases.past_lon + nan_if_truncated + lon_noise_deg,
        past_hpa=cases.past_hpa + nan_if_truncated + nan_if_no_pressure,
    )


def _initialize_weights(cases: ForecastCases, rng: np.random.Generator) -> Weights:
    inputs = build_network_inputs(cases.take(slice(1)))
    gate_count = 4 * LSTM_UNITS
    shapes = {
        "lstm.weight_ih_l0": (gate_count, inputs.sequence.shape[-1]),
        "lstm.weight_hh_l0": (gate_count, LSTM_UNITS),
        "lstm.bias_ih_l0": (gate_count,),
        "lstm.bias_hh_l0": (gate_count,),
        "state": (LSTM_UNITS, HEAD_UNITS),
        "context": (inputs.context.shape[-1], HEAD_UNITS),
        "first_bias": (HEAD_UNITS,),
        "second": (HEAD_UNITS, HEAD_UNITS),
        "second_bias": (HEAD_UNITS,),
        "out": (HEAD_UNITS, OUTPUT_SIZE),
        "out_bias": (OUTPUT_SIZE,),
    }
    return {
        name: (rng.uniform(-1, 1, shape) / np.sqrt(shape[0])).astype(np.float32)
        for name, shape in shapes.items()
    }
