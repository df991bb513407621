"""Tests of saving, finding and validating reservoir model files."""

import errno
import gzip
import json
import os
from dataclasses import replace
from functools import reduce
from operator import getitem
from pathlib import Path

import msgspec
import pytest

from core.errors import InputError
from core.paths import ASSETS
from core.reservoir.reservoir import (
    ensure_writable_directory,
    list_reservoir_files,
    load_reservoir,
    parse_reservoir,
    save_reservoir,
    serialize_reservoir,
)

BUNDLED_FILE = ASSETS / "reservoirs" / "shihmen.json"
FORMAT_1_FILE = Path(__file__).with_name("format-1.json.gz")
FIT_PATH = ("model", "fits", 0)


@pytest.fixture
def model_directory(no_records):
    return ensure_writable_directory(no_records / "reservoirs")


@pytest.fixture
def reservoir_factory(shihmen):
    def make_reservoir(name, area_km2=100):
        site = msgspec.structs.replace(shihmen.model.site, name=name, area_km2=area_km2)
        return replace(shihmen, model=replace(shihmen.model, site=site))

    return make_reservoir


@pytest.mark.slow
def test_save_reservoir_preserves_models_with_colliding_keys(model_directory, reservoir_factory):
    names = ["My Dam", "My-Dam", "MY DAM!", "Shihmen?"]
    for name in names:
        save_reservoir(reservoir_factory(name), model_directory)
    assert [load_reservoir(name).name for name in names] == names
    assert {load_reservoir(key).name for key in list_reservoir_files()} == {*names, "Shihmen"}


@pytest.mark.parametrize("name", ["My-Dam", "Shihmen"])
def test_save_reservoir_overwrites_model_with_same_name(model_directory, reservoir_factory, name):
    save_reservoir(reservoir_factory("My Dam"), model_directory)
    assert save_reservoir(reservoir_factory(name), model_directory) == save_reservoir(
        reservoir_factory(name, 200), model_directory
    )
    assert load_reservoir(name).model.site.area_km2 == 200
    assert load_reservoir().model.site.area_km2 == (200 if name == "Shihmen" else 763.4)


def test_load_reservoir_finds_copied_file_with_any_name(model_directory, reservoir_factory, cli):
    (model_directory / "My Dam.json").write_bytes(serialize_reservoir(reservoir_factory("Copied")))
    assert len(cli("inflow", "Soudelor 2015", "--reservoir", "My Dam"))
    save_reservoir(reservoir_factory("My Dam"), model_directory)
    (model_directory / "my_dam.json").write_bytes(serialize_reservoir(reservoir_factory("Third")))
    assert {load_reservoir(key).name for key in list_reservoir_files()} == {
        "Copied",
        "My Dam",
        "Third",
        "Shihmen",
    }


def test_save_reservoir_preserves_old_file_on_full_disk(model_directory, reservoir_factory, monkeypatch):
    file = save_reservoir(reservoir_factory("Mine"), model_directory)
    original_bytes = file.read_bytes()

    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(InputError, match="No space left"):
        save_reservoir(reservoir_factory("Mine", 200), model_directory)
    assert {path: path.read_bytes() for path in model_directory.iterdir()} == {file: original_bytes}


@pytest.mark.parametrize("field_name", ["fits", "maps", "floods", "recorded"])
def test_damaged_model_error_names_empty_field(model_directory, shihmen, cli_error, field_name):
    stored = json.loads(serialize_reservoir(shihmen))
    stored["model"][field_name].clear()
    (model_directory / "mine.json").write_text(json.dumps(stored))
    assert f"mine.json is damaged (its '{field_name}'" in cli_error("inflow", "1513", "--reservoir", "mine")


@pytest.mark.parametrize(
    "data", [b"", b"[]", b'{"format_version": 1}', b'{"a":' + b"[" * 100_000, b"\xff\xfe"]
)
def test_parse_reservoir_rejects_malformed_data(data):
    with pytest.raises(InputError, match="damaged"):
        parse_reservoir(data, "mine.json")


def test_bundled_model_round_trips_with_its_stored_keys(shihmen):
    assert json.loads(serialize_reservoir(shihmen)) == json.loads(BUNDLED_FILE.read_bytes())


def test_format_1_model_is_written_without_later_scalar_fields():
    data = gzip.decompress(FORMAT_1_FILE.read_bytes())
    original, written = json.loads(data), json.loads(serialize_reservoir(parse_reservoir(data, "mine.json")))
    for fit in written["model"]["fits"]:
        del fit["gauge_correction"], fit["updating"]
    assert written["model"] == original["model"]


@pytest.mark.parametrize(
    ("json_path", "stored_key", "invalid_key"),
    [
        ((), "records_folder", "records_directory"),
        (FIT_PATH, "record_mm", "max_rain_total_mm"),
        (FIT_PATH, "timing_weights", "timing_weight"),
        ((*FIT_PATH, "storage"), "first_loss_mm", "initial_loss_mm"),
        ((*FIT_PATH, "gauge_correction"), "steadying_mm_h", "regularisation_mm_h"),
        ((*FIT_PATH, "updating"), "memory_h", "decay_h"),
        (("model", "recorded", "1982202N12148"), "newer_track", "newer_tracks"),
    ],
)
def test_renamed_optional_key_is_rejected_not_defaulted(shihmen, json_path, stored_key, invalid_key):
    stored = json.loads(serialize_reservoir(shihmen))
    parent = reduce(getitem, json_path, stored)
    parent[invalid_key] = parent.pop(stored_key, "")
    with pytest.raises(InputError, match=f"unknown field `{invalid_key}`"):
        parse_reservoir(json.dumps(stored).encode(), "mine.json")


@pytest.mark.slow
@pytest.mark.parametrize(
    "json_path",
    [
        ("model",),
        ("model", "grid"),
        ("model", "maps", "4"),
        ("model", "extremes"),
        ("model", "floods", 1),
        ("model", "floods", 1, "record"),
        ("model", "floods", 1, "curve"),
        (*FIT_PATH, "total_error"),
        ("skill",),
        ("curve",),
    ],
    ids=str,
)
def test_unknown_key_is_rejected_at_every_level(shihmen, json_path):
    stored = json.loads(serialize_reservoir(shihmen))
    reduce(getitem, json_path, stored)["extra"] = 1
    with pytest.raises(InputError, match="unknown field `extra`"):
        parse_reservoir(json.dumps(stored).encode(), "mine.json")


@pytest.mark.parametrize("key", ["rain_weights", "timing_weights"])
def test_truncated_weight_vector_is_rejected(shihmen, key):
    stored = json.loads(serialize_reservoir(shihmen))
    reduce(getitem, FIT_PATH, stored)[key].pop()
    with pytest.raises(InputError, match=f"its '{key}' are missing or invalid"):
        parse_reservoir(json.dumps(stored).encode(), "mine.json")
