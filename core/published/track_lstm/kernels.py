"""The element-wise parts of a training step, compiled so that each is one pass over its arrays.

Arrays are flat float32. `gates` and `gate_gradients` have a row for each of the gates i, o and g.
"""

import numba
import numpy as np

from ...arrays import Float32Array

# Adam's defaults in PyTorch (Kingma and Ba 2015).
BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8

_HALF, _ONE = np.float32(0.5), np.float32(1)
_MEAN_RATE, _SQUARE_RATE = np.float32(1 - BETA1), np.float32(1 - BETA2)
# Weight decay drives unused weights towards zero; this offset prevents slow subnormal numbers.
_TINY_GRADIENT = np.float32(1e-15)
# The [11/10] Padé approximant of tanh, by falling power of x². It reaches 1 at the limit.
_TANH_NUMERATOR = tuple(map(np.float32, (1, 2145, 675675, 64324260, 1964187225, 13749310575)))
_TANH_DENOMINATOR = tuple(map(np.float32, (66, 45045, 7567560, 413513100, 6547290750, 13749310575)))
_TANH_LIMIT = np.float32(7.25)

_compile_kernel = numba.njit(error_model="numpy", fastmath={"contract"})


@_compile_kernel
def compute_tanh(x: np.float32) -> np.float32:
    """Approximate tanh to within 2e-6. Unlike the C library's, it compiles to vector instructions."""
    x = x if x < _TANH_LIMIT else _TANH_LIMIT
    x = x if x > -_TANH_LIMIT else -_TANH_LIMIT
    s, a, b = x * x, _TANH_NUMERATOR, _TANH_DENOMINATOR
    numerator = ((((a[0] * s + a[1]) * s + a[2]) * s + a[3]) * s + a[4]) * s + a[5]
    denominator = ((((b[0] * s + b[1]) * s + b[2]) * s + b[3]) * s + b[4]) * s + b[5]
    return x * numerator / denominator


@_compile_kernel
def activate_gates(
    gates: Float32Array, dropout_mask: Float32Array, cell: Float32Array, state: Float32Array
) -> None:
    """Activate `gates` in place, then fill `cell` = tanh(i g) and `state` = o `cell` `dropout_mask`."""
    for gate in range(2):
        for n in range(len(cell)):
            gates[gate, n] = _HALF + _HALF * compute_tanh(_HALF * gates[gate, n])
    for n in range(len(cell)):
        gates[2, n] = compute_tanh(gates[2, n])
    for n in range(len(cell)):
        cell[n] = compute_tanh(gates[0, n] * gates[2, n])
    for n in range(len(cell)):
        state[n] = gates[1, n] * cell[n] * dropout_mask[n]


@_compile_kernel
def compute_gate_gradients(
    state_gradient: Float32Array,
    gates: Float32Array,
    dropout_mask: Float32Array,
    cell: Float32Array,
    gate_gradients: Float32Array,
) -> None:
    """Backpropagate `state_gradient` through `activate_gates` into the pre-activation `gate_gradients`."""
    for n in range(len(cell)):
        input_gate, output_gate, candidate = gates[0, n], gates[1, n], gates[2, n]
        output_gradient = state_gradient[n] * dropout_mask[n]
        cell_gradient = output_gradient * output_gate * (_ONE - cell[n] * cell[n])
        gate_gradients[0, n] = cell_gradient * candidate * input_gate * (_ONE - input_gate)
        gate_gradients[1, n] = output_gradient * cell[n] * output_gate * (_ONE - output_gate)
        gate_gradients[2, n] = cell_gradient * input_gate * (_ONE - candidate * candidate)


@_compile_kernel
def apply_adam_step(
    weights: Float32Array,
    gradient: Float32Array,
    first_moment: Float32Array,
    second_moment: Float32Array,
    step: int,
    learning_rate: float,
    weight_decay: float,
) -> None:
    """Update `weights` and the moments in place, like `torch.optim.Adam` (L2 decay). `step` counts from 1."""
    bias_correction = (1 - BETA2 ** float(step)) ** 0.5
    step_size = np.float32(learning_rate * bias_correction / (1 - BETA1 ** float(step)))
    epsilon, decay_factor = np.float32(EPSILON * bias_correction), np.float32(weight_decay)
    for n in range(len(weights)):
        total_gradient = gradient[n] + decay_factor * weights[n] + _TINY_GRADIENT
        new_first_moment = first_moment[n] + _MEAN_RATE * (total_gradient - first_moment[n])
        new_second_moment = second_moment[n] + _SQUARE_RATE * (
            total_gradient * total_gradient - second_moment[n]
        )
        first_moment[n], second_moment[n] = new_first_moment, new_second_moment
        weights[n] -= step_size * new_first_moment / (np.sqrt(new_second_moment) + epsilon)
