"""The track paper's LSTM and its trainer, many times faster than PyTorch at this size.

With a sequence length of one, the state starts at zero: the forget gate and the recurrent weights have no
effect, and a layer is h = o * tanh(i * g). That leaves a few small matrix products, for which PyTorch's
overhead would dominate. The tests compare every step with `torch.nn.LSTM` and `torch.optim.Adam`.

Arrays are (features, rows), so that each gate is contiguous in memory.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ...arrays import Float32Array, Floats
from ...geo import MAX_LAT
from ...track_forecast.cases import Prediction
from ...tracks.track import Track
from .kernels import activate_gates, apply_adam_step, compute_gate_gradients
from .recipe import (
    PUBLISHED_EPOCHS,
    PUBLISHED_HYPERPARAMETERS,
    TRAINING_FRACTION,
    Hyperparameters,
    build_training_pairs,
)

GATE_COUNT = 3
BIAS_COUNT = 2  # PyTorch has two per LSTM layer, and Adam updates both.
AXIS_COUNT = 2  # Latitude and longitude.


class _LayerBuffers:
    """One layer's buffers for a batch of `row_count`. `layer_input` ends with a row of ones per bias."""

    def __init__(self, layer_input: Float32Array, units: int, row_count: int) -> None:
        self.layer_input = layer_input
        self.layer_output = np.ones((units + BIAS_COUNT, row_count), np.float32)
        self.gates, self.gate_gradients = np.empty((2, GATE_COUNT * units, row_count), np.float32)
        self.output_gradient = np.empty_like(self.layer_output)
        self.dropout_mask, cell = np.ones((2, units * row_count), np.float32)
        flat_gates = self.gates.reshape(GATE_COUNT, -1)
        flat_gradients = self.gate_gradients.reshape(GATE_COUNT, -1)
        self.forward_arrays = (flat_gates, self.dropout_mask, cell, self.layer_output.ravel())
        self.backward_arrays = (
            self.output_gradient.ravel(),
            flat_gates,
            self.dropout_mask,
            cell,
            flat_gradients,
        )


class LstmNetwork:
    """A stacked LSTM of sequence length one with a linear output, and its Adam state.

    `matrices` are views of one vector. A layer's rows are the gates i, o, g, and its last two columns are the
    biases. The last matrix is the linear output, with one bias.
    """

    def __init__(
        self, input_size: int, output_size: int, settings: Hyperparameters, rng: np.random.Generator
    ) -> None:
        units = settings.units
        widths = [input_size] + [units] * (settings.layers - 1)
        shapes = [(GATE_COUNT * units, width + BIAS_COUNT) for width in widths] + [(output_size, units + 1)]
        *ends, size = np.cumsum([row_count * column_count for row_count, column_count in shapes])

        def split_into_matrices(vector: Float32Array) -> list[Float32Array]:
            return [part.reshape(shape) for part, shape in zip(np.split(vector, ends), shapes, strict=True)]

        # PyTorch's default initialisation.
        weights = (rng.uniform(-1, 1, size) / np.sqrt(units)).astype(np.float32)
        gradient, first_moment, second_moment = np.zeros((3, size), np.float32)
        self.matrices, self.gradients = split_into_matrices(weights), split_into_matrices(gradient)
        self._adam_arrays = (weights, gradient, first_moment, second_moment)
        self._input_size, self._settings, self._rng, self._step_count = input_size, settings, rng, 0
        self._layers_by_rows: dict[int, list[_LayerBuffers]] = {}

    def predict(self, inputs: Float32Array) -> Float32Array:
        """Return the outputs (outputs, rows) for `inputs` (features, rows), without dropout."""
        return self._forward(inputs, self._allocate_layers(inputs.shape[1]))

    def train_step(self, inputs: Float32Array, targets: Float32Array) -> float:
        """Apply one Adam step on a batch, and return the loss before the step."""
        row_count, settings = inputs.shape[1], self._settings
        if row_count not in self._layers_by_rows:
            self._layers_by_rows[row_count] = self._allocate_layers(row_count)
        layers = self._layers_by_rows[row_count]
        for layer in layers[:-1]:
            self._sample_dropout_mask(layer.dropout_mask)
        error = self._forward(inputs, layers)
        error -= targets
        loss = compute_summed_mse(error)
        error *= 2 * AXIS_COUNT / error.size
        self._compute_gradients(error, layers)
        self._step_count += 1
        apply_adam_step(*self._adam_arrays, self._step_count, settings.learning_rate, settings.weight_decay)
        return loss

    def _allocate_layers(self, row_count: int) -> list[_LayerBuffers]:
        layers, layer_input = [], np.ones((self._input_size + BIAS_COUNT, row_count), np.float32)
        for _ in range(self._settings.layers):
            layers.append(_LayerBuffers(layer_input, self._settings.units, row_count))
            layer_input = layers[-1].layer_output
        return layers

    def _sample_dropout_mask(self, dropout_mask: Float32Array) -> None:
        """Fill `dropout_mask` with 0 for dropped units and 1 / (1 - dropout) for the others."""
        dropout = self._settings.dropout
        self._rng.random(dtype=np.float32, out=dropout_mask)
        np.multiply(dropout_mask >= dropout, np.float32(1 / (1 - dropout)), out=dropout_mask)

    def _forward(self, inputs: Float32Array, layers: list[_LayerBuffers]) -> Float32Array:
        layers[0].layer_input[:-BIAS_COUNT] = inputs
        for matrix, layer in zip(self.matrices, layers, strict=False):
            matrix.dot(layer.layer_input, layer.gates)
            activate_gates(*layer.forward_arrays)
        outputs: Float32Array = self.matrices[-1].dot(layers[-1].layer_output[:-1])
        return outputs

    def _compute_gradients(self, output_gradient: Float32Array, layers: list[_LayerBuffers]) -> None:
        """Fill `gradients` by backpropagating `output_gradient`, the loss's gradient at the outputs."""
        top = layers[-1]
        output_gradient.dot(top.layer_output[:-1].T, self.gradients[-1])
        self.matrices[-1].T.dot(output_gradient, top.output_gradient[:-1])
        for depth in reversed(range(len(layers))):
            layer = layers[depth]
            compute_gate_gradients(*layer.backward_arrays)
            layer.gate_gradients.dot(layer.layer_input.T, self.gradients[depth])
            if depth:
                self.matrices[depth].T.dot(layer.gate_gradients, layers[depth - 1].output_gradient)


class RecipeTrainer:
    """Trainer of an `LstmNetwork` on `analogs` alone, by the published recipe.

    The first `training_fraction` of the pairs are trained on and set the min-max scaling; the rest are held
    out.
    """

    def __init__(
        self,
        analogs: Sequence[Track],
        steps: int,
        seed: int,
        settings: Hyperparameters = PUBLISHED_HYPERPARAMETERS,
        training_fraction: float = TRAINING_FRACTION,
    ) -> None:
        states, positions = build_training_pairs(analogs, steps)
        self._training_count, self._batch_size = int(training_fraction * len(states)), settings.batch
        self._feature_min = states[: self._training_count].min(axis=0)
        self._feature_range = np.maximum(np.ptp(states[: self._training_count], axis=0), 1)
        self._inputs = self._scale_states(states)
        scaled_positions = (positions - self._feature_min[:AXIS_COUNT]) / self._feature_range[:AXIS_COUNT]
        self._targets = scaled_positions.reshape(len(states), -1).T.astype(np.float32)
        self._rng = np.random.default_rng(seed)
        self._network = LstmNetwork(states.shape[1], AXIS_COUNT * steps, settings, self._rng)

    def train_epochs(self, epoch_count: int = PUBLISHED_EPOCHS) -> Iterator[tuple[float, float]]:
        """Train, yielding each epoch's loss on the training and the held-out pairs."""
        held_out = slice(self._training_count, None)
        batches = [
            slice(start, start + self._batch_size)
            for start in range(0, self._training_count, self._batch_size)
        ]
        for _ in range(epoch_count):
            order = self._rng.permutation(self._training_count)
            inputs, targets = self._inputs.take(order, axis=1), self._targets.take(order, axis=1)
            losses = [self._network.train_step(inputs[:, batch], targets[:, batch]) for batch in batches]
            error = self._network.predict(self._inputs[:, held_out]) - self._targets[:, held_out]
            yield float(np.mean(losses)), compute_summed_mse(error)

    def predict(self, states: Floats) -> Prediction:
        """Predict the next positions from each row of `states` (see `build_states`)."""
        scaled = self._network.predict(self._scale_states(states)).T.reshape(len(states), -1, AXIS_COUNT)
        positions = scaled * self._feature_range[:AXIS_COUNT] + self._feature_min[:AXIS_COUNT]
        return Prediction.from_positions(positions[..., 0].clip(-MAX_LAT, MAX_LAT), positions[..., 1] % 360)

    def _scale_states(self, states: Floats) -> Float32Array:
        return np.asarray(((states - self._feature_min) / self._feature_range).T, dtype=np.float32)


def compute_summed_mse(error: Float32Array) -> float:
    """Return the paper's loss (its equation 10): the latitude's mean squared error plus the longitude's."""
    return AXIS_COUNT * float(np.vdot(error, error)) / error.size
