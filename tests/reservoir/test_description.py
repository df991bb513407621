"""Tests of the reservoir TOML description and of uploaded gauge files."""

import os
from dataclasses import replace

import pytest

from core.errors import InputError
from core.paths import ASSETS, ROOT
from core.records.site import GaugeSource
from core.reservoir.description import (
    ReservoirDescription,
    parse_description,
    read_description,
    serialize_description,
)
from core.reservoir.gauge_records import (
    build_file_pattern,
    find_gauge_source,
    load_reservoir_records,
    parse_uploaded_records,
)

MINIMAL_TOML = 'name = "Mine"\nlat = 24\nlon = 121\narea_km2 = 300\n[[gauges]]\nfiles = "gauge.csv"\n'
CHINESE_TOML = MINIMAL_TOML.replace("gauge", "雨量").replace("雨量s", "gauges")
INVALID_FILES = {
    "backslash_drive_path": (
        MINIMAL_TOML.replace("gauge.csv", r"C:\Users\me\gauge.csv").encode(),
        "forward slashes",
    ),
    "backslash_valid_escape": (
        MINIMAL_TOML.replace("gauge.csv", r"data\new\rain.csv").encode(),
        "forward slashes",
    ),
    "big5": (CHINESE_TOML.encode("big5"), "not in UTF-8, as line 6"),
    "utf16": (MINIMAL_TOML.encode("utf-16"), "not in UTF-8"),
    "utf16_without_bom": (MINIMAL_TOML.encode("utf-16-le"), "not in UTF-8"),
    "nested_arrays": (b"a = " + b"[" * 5000 + b"]" * 5000, "too deeply"),
    "nested_tables": (b"a = " + b"{b = " * 5000 + b"1" + b"}" * 5000, "too deeply"),
    "long_dotted_key": (b"a" + b".a" * 50_000 + b" = 1", "too deeply"),
    "oversized_integer": (MINIMAL_TOML.replace("300", "9" * 5000).encode(), "not valid TOML"),
    "oversized_file": (b"#" * 300_000, "over 200 kB"),
    "missing_value": (MINIMAL_TOML.replace("= 24", "=").encode(), "line 2"),
}


@pytest.mark.parametrize("case", INVALID_FILES)
def test_invalid_toml_error_names_file_and_cause(tmp_path, cli_error, no_records, case):
    content, cause = INVALID_FILES[case]
    (tmp_path / "mine.toml").write_bytes(content)
    message = cli_error("fit", "reservoir", tmp_path / "mine.toml")
    assert "mine.toml" in message
    assert cause in message


@pytest.mark.parametrize("path", [r"'C:\data\gauge.csv'", r'"C:\\data\\gauge.csv"', '"C:/data/*.csv"'])
def test_parse_description_accepts_valid_windows_paths(path):
    description = parse_description(
        MINIMAL_TOML.replace('"gauge.csv"', path).encode("utf-8-sig"), "mine.toml"
    )
    assert find_gauge_source(description, "gauge.csv") is description.gauges[0]
    assert find_gauge_source(description, "gauge.txt") is None


def test_read_description_error_names_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"mine\.toml cannot be read"):
        read_description(tmp_path / "mine.toml")


@pytest.mark.parametrize("file", [ASSETS / "reservoirs/shihmen.toml", ROOT / "docs/feitsui.toml"])
def test_description_round_trips_through_toml(file):
    description = read_description(file)
    assert parse_description(serialize_description(description), file.name) == description


@pytest.mark.slow
@pytest.mark.parametrize("name", ["rain [2020].csv", "../rain.csv", "..", "雨" * 200])
def test_parse_uploaded_records_accepts_any_file_name(name):
    description = ReservoirDescription("Mine", 24, 121, 300, (GaugeSource(build_file_pattern(name)),))
    records, _ = parse_uploaded_records(
        description.site, {name: b"time,rain\n2020-01-01 01:00,3\n2020-01-01 02:00,4\n"}
    )
    assert records.hourly["rain_mm"].tolist() == [3, 4]


def test_load_reservoir_records_rereads_modified_file(shihmen, tmp_path):
    model = replace(shihmen.model, site=parse_description(MINIMAL_TOML.encode(), "mine.toml").site)
    reservoir, file = replace(shihmen, model=model, records_directory=str(tmp_path)), tmp_path / "gauge.csv"
    for mtime_s, rain_mm in enumerate((3, 5)):
        file.write_text(f"time,rain\n2020-01-01 01:00,{rain_mm}\n2020-01-01 02:00,4\n")
        os.utime(file, (mtime_s, mtime_s))
        assert load_reservoir_records(reservoir).hourly["rain_mm"].tolist() == [rain_mm, 4]
