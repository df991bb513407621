"""Fine-tuning of a trained network on a storm's analogs."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch.optim.adam import adam

from ..arrays import Bools
from .cases import ForecastCases
from .network import Weights
from .training import Batch, TrackNetwork, build_tensors, compute_loss, iter_batches

TUNING_ROUNDS, STEPS_PER_ROUND, TUNING_BATCH_SIZE = 8, 3, 128
TUNING_LEARNING_RATE = 5e-5  # Higher rates increase the error on held-out seasons.
HOLDOUT_INTERVAL = 5
EVALUATION_CASE_COUNT = 256
_ADAM_OPTIONS: dict[str, Any] = {
    "lr": TUNING_LEARNING_RATE,
    "beta1": 0.9,
    "beta2": 0.999,
    "eps": 1e-8,
    "weight_decay": 0.0,
    "amsgrad": False,
    "maximize": False,
    "fused": True,
}


class FineTuner:
    """A fine-tuning run of fixed length, whatever the analog count. Every fifth analog is held out.

    `analogs` are in rank order. Only the first `steps` leads count in the loss.
    """

    def __init__(self, weights: Weights, analogs: ForecastCases, steps: int, seed: int) -> None:
        self._network, self._rng = TrackNetwork(weights, seed), np.random.default_rng(seed)
        is_held_out = analogs.storm_index % HOLDOUT_INTERVAL == HOLDOUT_INTERVAL - 1

        def sample_batch(rows: Bools, count: int) -> Batch:
            batch = build_tensors(analogs.take(self._rng.choice(np.flatnonzero(rows), count)))
            batch["weight"][:, steps:] = batch["pressure_weight"][:, steps:] = 0
            return batch

        self._evaluation_batches = (
            sample_batch(~is_held_out, EVALUATION_CASE_COUNT),
            sample_batch(is_held_out, EVALUATION_CASE_COUNT),
        )
        self._training_data = sample_batch(~is_held_out, TUNING_ROUNDS * STEPS_PER_ROUND * TUNING_BATCH_SIZE)

    def train_rounds(self) -> Iterator[tuple[float, float]]:
        """Fine-tune, yielding after each round the loss on the training and the held-out analogs."""
        # Functional Adam: the optimiser class imports PyTorch's compiler, at 1 s and 100 MB per worker.
        weights: list[torch.Tensor] = list(self._network.parameters())
        first_moments, second_moments = ([torch.zeros_like(weight) for weight in weights] for _ in range(2))
        step_counts = [torch.zeros(()) for _ in weights]
        for step, batch in enumerate(iter_batches(self._training_data, TUNING_BATCH_SIZE), 1):
            gradients = list(torch.autograd.grad(compute_loss(self._network.train(), batch), weights))
            with torch.no_grad():
                adam(weights, gradients, first_moments, second_moments, [], step_counts, **_ADAM_OPTIONS)
            if step % STEPS_PER_ROUND == 0:
                yield self._compute_evaluation_losses()

    def export_weights(self) -> Weights:
        """Return a NumPy copy of the current weights."""
        return self._network.export_weights()

    def _compute_evaluation_losses(self) -> tuple[float, float]:
        with torch.no_grad():
            training_loss, held_out_loss = (
                float(compute_loss(self._network.eval(), batch)) for batch in self._evaluation_batches
            )
        return training_loss, held_out_loss
