"""The inflow command, and ensemble routing compared with hydrogr's GR4H."""

import numpy as np
from hydrogr import ModelGr4h

from core.inflow.forcing_track import build_forcing_track
from core.inflow.forecast import forecast_inflow
from core.inflow.inputs import HydrologicInputs
from core.inflow.runoff.storage_function import simulate_runoff_mm_h
from core.reservoir.reservoir import load_bundled_reservoir
from core.tracks.embedded import load_embedded_archive
from tests.benchmarks.timing import measure_min_seconds, run_python

MEMBER_COUNT = 10_000
GR4H_PARAMETERS = {"X1": 250.0, "X2": 0.0, "X3": 90.0, "X4": 4.0}


def run_gr4h(rain_mm):
    """Call the compiled GR4H kernel, which is much faster than the DataFrame interface."""
    model, no_evaporation = ModelGr4h(GR4H_PARAMETERS), np.zeros(rain_mm.shape[1])
    parameters, stores = list(GR4H_PARAMETERS.values()), np.array([75.0, 45.0])
    return [model.model(parameters, row, no_evaporation, stores, model.uh1, model.uh2)[-1] for row in rain_mm]


def time_process(*arguments):
    return measure_min_seconds(lambda: run_python(*arguments))


def run_benchmarks():
    yield (
        '`inflow "Soudelor 2015" --rain-mm 450`, whole process',
        "importing torch and tslearn.metrics",
        time_process("-m", "core", "inflow", "Soudelor 2015", "--rain-mm", "450"),
        time_process("-c", "import torch, tslearn.metrics"),
    )

    model, track = load_bundled_reservoir().model, load_embedded_archive().find("Megi 2016")
    forcing_track = build_forcing_track(track, model.site, np.datetime64("2016-09-25T06:00"))
    rain_mm = np.ascontiguousarray(
        forecast_inflow(model, forcing_track, HydrologicInputs(), MEMBER_COUNT).ensemble.rain_mm
    )
    storage, wetness = model.select_fit(track).storage, np.linspace(-1, 1, MEMBER_COUNT)
    yield (
        "Routing 10,000 members",
        "hydrogr's GR4H, on the same rain",
        measure_min_seconds(lambda: simulate_runoff_mm_h(storage, rain_mm, wetness), 10),
        measure_min_seconds(lambda: run_gr4h(rain_mm)),
    )
