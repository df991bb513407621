"""Tests that the table of parameters is complete and agrees with the model and its recipe."""

import inspect
import re

import pytest

from assets.recipes.inflow_constants import fit_mountain_constants, fit_size_constants
from core.inflow import parameters
from core.inflow.model import Fit
from core.inflow.rain.gauge_correction import GaugeCorrection
from core.inflow.runoff.storage_function import StorageFunction
from core.inflow.runoff.updating import WetnessUpdating
from core.tracks import intensity

TABLE_ROW = re.compile(r"^(\w+) += .+# \S+ +(fitted|tuned|assumed|defined|numeric) +\S", re.MULTILINE)
SOURCE_BY_NAME = dict(TABLE_ROW.findall(inspect.getsource(parameters)))


def test_every_constant_has_unit_source_and_meaning():
    constants = {name for name in vars(parameters) if name.isupper() and not name.endswith("_PRIORS")}
    assert SOURCE_BY_NAME.keys() == constants


def test_docstring_lists_every_fitted_field():
    listed_fields = re.findall(r"^ *(\w+) .* \w*fits?\.[\w.]+$", parameters.__doc__, re.MULTILINE)
    assert sorted(listed_fields) == sorted(Fit.__struct_fields__)


@pytest.mark.parametrize(
    ("struct_type", "priors"),
    [
        (StorageFunction, parameters.STORAGE_FUNCTION_PRIORS),
        (GaugeCorrection, parameters.GAUGE_CORRECTION_PRIORS),
        (WetnessUpdating, parameters.WETNESS_UPDATING_PRIORS),
    ],
    ids=["storage_function", "gauge_correction", "wetness_updating"],
)
def test_every_calibrated_field_has_prior(struct_type, priors):
    assert tuple(priors) == struct_type.__struct_fields__


@pytest.mark.slow
def test_constants_marked_fitted_match_recipe(records):
    expected = fit_mountain_constants()
    del expected["storms"]
    fitted = {
        name: getattr(parameters, name) for name, source in SOURCE_BY_NAME.items() if source == "fitted"
    }
    assert fitted == pytest.approx(expected, rel=0.02)


def test_storm_size_constants_match_recipe():
    expected = fit_size_constants()
    assert {name: getattr(intensity, name) for name in expected} == pytest.approx(expected, rel=0.02)
