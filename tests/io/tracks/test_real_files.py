"""Tests on the agencies' real files, where those are available."""

import numpy as np
import pytest

from core.geo import compute_distance_km
from core.io.archives import load_archive
from tests.io.tracks.files import parse_content, parse_single_track
from tests.storms import HERB_QUERIES

pytestmark = pytest.mark.slow

EXPECTED_STORM_COUNTS = {
    "HKO2009BST.csv": 30,
    "cwa-keyless-json-2026.zip": 6,
    "weatherlab-ensemble-deck.txt": 2,
    "W-C0034-005-2022-08.json": 1,
    "W-C0034-005-2025-09.json": 3,
    "bst2015.txt": 16,
    "bwp1959.zip": 23,
    "bwp2009.zip": 28,
    "ibtracs-2-storms.nc": 2,
    "ibtracs.ACTIVE.list.v04r01.csv": 5,
}


@pytest.mark.parametrize("name", EXPECTED_STORM_COUNTS)
def test_sample_files_parse_without_dropped_rows(samples, name):
    parse_result = parse_content((samples / name).read_bytes())
    assert len(parse_result.tracks) == EXPECTED_STORM_COUNTS[name]
    assert not [repair for repair in parse_result.report.repairs if repair.dropped]


def test_hko_sample_has_all_fixes_and_numbers(samples):
    tracks = parse_content((samples / "HKO2009BST.csv").read_bytes()).tracks
    assert sum(map(len, tracks)) == 694
    assert [track.number for track in tracks if track.name] == [f"09{serial:02}" for serial in range(1, 23)]


def test_digital_typhoon_kml_equals_geojson(samples):
    from_kml, from_geojson = (
        parse_single_track((samples / f"digital-typhoon-202403{suffix}").read_bytes())
        for suffix in ("-animated.kml", ".geojson")
    )
    assert from_kml.fingerprint == from_geojson.fingerprint


@pytest.mark.usefixtures("records")
@pytest.mark.parametrize(("key", "storm_count", "fix_count"), [("cma", 2517, 73_370), ("jma", 1784, 65_275)])
def test_archives_have_expected_storm_and_fix_counts(key, storm_count, fix_count):
    """CMA's files have one more line than `fix_count`, because Krovanh 2020 repeats a time."""
    archive = load_archive(key)
    assert (len(archive.by_id), sum(map(len, archive.tracks))) == (storm_count, fix_count)
    assert {archive.find(query).label for query in HERB_QUERIES} == {"Herb 1996"}


@pytest.mark.parametrize(
    ("name", "storm"),
    [
        ("bwp052024.dat", "Gaemi 2024"),
        ("digital-typhoon-202403.geojson", "Gaemi 2024"),
        ("realtime-202305-utc8.csv", "Doksuri 2023"),
    ],
)
def test_sample_track_matches_archive_and_is_excluded_from_analogs(samples, archive, cli, name, storm):
    track, reference = parse_single_track((samples / name).read_bytes()), archive.find(storm)
    _, indices, reference_indices = np.intersect1d(track.time, reference.time, return_indices=True)
    fixes, reference_fixes = track.take(indices), reference.take(reference_indices)
    assert len(fixes) >= 25
    distances_km = compute_distance_km(fixes.lat, fixes.lon, reference_fixes.lat, reference_fixes.lon)
    assert np.median(distances_km) < 25
    assert np.nanmedian(fixes.wind_ms / reference_fixes.wind_ms) == pytest.approx(1, abs=0.25)
    analogs = cli("analogs", samples / name, "--count", 200, "--at", track.time[len(track) // 2])
    assert len(analogs) == 200
    assert reference.storm_id not in set(analogs["storm_id"])
