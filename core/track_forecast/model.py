"""The fitted track model, its file format, and the bundled fits."""

from dataclasses import dataclass, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from ..arrays import Floats
from ..errors import InputError
from ..folds import FULL_FIT_INDEX, select_fit_index
from ..geo import apply_offset_km
from ..paths import ASSETS
from ..tracks.intensity import AMBIENT_HPA
from .cases import LEAD_H, STEP_H, ForecastCases, Prediction
from .network import PRESSURE_SCALE_HPA, STEP_SCALE_KM, Weights, build_network_inputs, run_network

_FORMAT_VERSION = "1"
BUNDLED_MODEL_DIRECTORY = ASSETS / "forecast"
# The network predicts the radius as a multiple of this, which approximates the typical error.
RADIUS_UNIT_KM = 45.0 * (LEAD_H / STEP_H) ** 1.1
_MIN_PRESSURE_HPA = 870.0
_MAX_LOG_RADIUS = 1.5  # The limit on the predicted log of radius / `RADIUS_UNIT_KM`, in either direction.


@dataclass(frozen=True, eq=False)
class TrackModel:
    """An ensemble of networks whose outputs are averaged.

    `radius_factor` (leads,) calibrates the radii to held-out errors. `cliper` holds the coefficients of the
    baseline that was fitted to the same storms.
    """

    members: tuple[Weights, ...]
    radius_factor: Floats
    cliper: Floats
    last_season: int

    def select_member(self, index: int) -> "TrackModel":
        """Return the model with only the network at `index`, modulo the number of networks."""
        return replace(self, members=(self.members[index % len(self.members)],))

    def predict(self, cases: ForecastCases) -> Prediction:
        """Predict position, pressure and 70% radius at each of `LEAD_H`. Radii never decrease with lead."""
        inputs = build_network_inputs(cases)
        outputs = [run_network(weights, inputs) for weights in self.members]
        east, north, deepening, log_radius = np.mean(outputs, axis=0)
        lat, lon = apply_offset_km(
            cases.lat, cases.lon, east * STEP_SCALE_KM, north * STEP_SCALE_KM * cases.hemisphere
        )
        pressure = np.clip(
            inputs.pressure_hpa - deepening * PRESSURE_SCALE_HPA, _MIN_PRESSURE_HPA, AMBIENT_HPA
        )
        log_radius = np.clip(log_radius, -_MAX_LOG_RADIUS, _MAX_LOG_RADIUS)
        radius_km = RADIUS_UNIT_KM * self.radius_factor * np.exp(log_radius)
        return Prediction(lat, lon, pressure, np.maximum.accumulate(radius_km, axis=1))


def get_model_path(directory: Path, fit_index: int) -> Path:
    """Return the file in `directory` for `fit_index`: a fold number or `FULL_FIT_INDEX`."""
    stem = "all" if fit_index == FULL_FIT_INDEX else f"fold{fit_index}"
    return directory / f"{stem}.safetensors"


def save_model(model: TrackModel, path: Path) -> None:
    """Write `model` as safetensors. Weights are float16, which halves the size with negligible effect."""
    arrays = {
        name: np.stack([weights[name] for weights in model.members]).astype(np.float16)
        for name in model.members[0]
    }
    metadata = {"format_version": _FORMAT_VERSION, "last_season": str(model.last_season)}
    path.write_bytes(save({**arrays, "radius_factor": model.radius_factor, "cliper": model.cliper}, metadata))


def load_model(path: Path) -> TrackModel:
    """Read a model from `path`. Raises `InputError` if it has another format version."""
    with safe_open(path, "numpy") as file:
        metadata = file.metadata() or {}
        if metadata.get("format_version") != _FORMAT_VERSION:
            raise InputError(
                "{file} is from another version. Rebuild it with the command: fit tracks", file=path.name
            )
        arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
    factor, cliper = arrays.pop("radius_factor"), arrays.pop("cliper")
    members = zip(*(stack.astype(np.float32) for stack in arrays.values()), strict=True)
    weights = tuple(dict(zip(arrays, member, strict=True)) for member in members)
    return TrackModel(weights, factor, cliper, int(metadata["last_season"]))


def load_bundled_model(season: int) -> TrackModel:
    """Load the bundled model that was trained without `season`."""
    return _load_bundled_fit(select_fit_index(season, _load_bundled_fit(FULL_FIT_INDEX).last_season))


def require_pytorch() -> None:
    """Raise `InputError` if PyTorch is missing. Only training needs it, and some platforms have no build."""
    if find_spec("torch") is None:
        raise InputError(
            "Training the default LSTM needs PyTorch, which is not installed. It has no build for some "
            "computers, such as Intel Macs. Forecasts and the published recipe work without it. Where "
            "there is a build, install it with: pip install torch"
        )


@cache
def _load_bundled_fit(fit_index: int) -> TrackModel:
    return load_model(get_model_path(BUNDLED_MODEL_DIRECTORY, fit_index))
