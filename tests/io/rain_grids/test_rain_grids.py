"""Parsing CWA's rain grids, and averaging them over a catchment."""

import json

import numpy as np
import pytest
from msgspec import structs

from core.arrays import DAY, HOUR
from core.errors import InputError
from core.geo import compute_distance_km, load_land_rings
from core.io.rain_grids.catchment import average_rain_grids, read_rain_grid_files
from core.io.rain_grids.reader import RainGrid, has_rain_grids, parse_rain_grid, read_rain_grids
from core.io.tables.report import ParseReport
from tests.io.rain_grids.files import GRID_LAT, GRID_LON, build_rain_grid, build_rain_grid_issue
from tests.io.tracks.files import make_zip

START = np.datetime64("2030-08-07T00:00:00")
SAMPLE_NAME = "cwa-F-C0041-rain-grid.json"
# WGS84 minus TWD67, in degrees, from the geocentric shift (-765, -361, -178) m at 24.6 N 121.3 E.
DATUM_LAT_SHIFT, DATUM_LON_SHIFT = -0.0018, 0.0083


@pytest.fixture
def site(shihmen):
    return shihmen.model.site


def compute_total_mm(rain_mm, site):
    grid = RainGrid(START, START, START + 6 * HOUR, rain_mm)
    return average_rain_grids([grid], site, ParseReport()).rain_mm.sum()


def read_hourly_mm(files, site, at=None):
    report = ParseReport()
    return read_rain_grid_files(list(files), site, report, at)["rain_mm"], " ".join(map(str, report.repairs))


def mask_polygon(lon, lat, ring):
    """Return which points lie inside `ring`, of (lon, lat) rows, by the even-odd rule."""
    is_inside = np.zeros(lon.shape, dtype=bool)
    for (lon1, lat1), (lon2, lat2) in zip(ring, np.roll(ring, 1, axis=0), strict=True):
        if lat1 != lat2:
            crossing_lon = lon1 + (lon2 - lon1) * (lat - lat1) / (lat2 - lat1)
            is_inside ^= ((lat1 > lat) != (lat2 > lat)) & (lon < crossing_lon)
    return is_inside


@pytest.mark.parametrize(("lat", "lon", "area_km2"), [(24.645, 121.337, 763.4), (23.36, 120.66, 481)])
def test_mean_of_a_coordinate_field_is_the_catchment_centre_on_twd67(site, lat, lon, area_km2):
    site = structs.replace(site, lat=lat, lon=lon, area_km2=area_km2)
    for degrees, expected in ((GRID_LAT, lat - DATUM_LAT_SHIFT), (GRID_LON, lon - DATUM_LON_SHIFT)):
        grid = parse_rain_grid(build_rain_grid(START, degrees))
        assert compute_total_mm(grid.rain_mm, site) == pytest.approx(expected, abs=0.001)


def test_mean_covers_the_catchment_area(site):
    distance_km = compute_distance_km(GRID_LAT, GRID_LON, site.lat, site.lon)
    radius_km = np.sqrt(site.area_km2 / np.pi)
    assert compute_total_mm(distance_km, site) == pytest.approx(2 / 3 * radius_km, rel=0.03)


def test_total_is_spread_over_its_six_hours_in_utc(site):
    rain_mm, repairs = read_hourly_mm(build_rain_grid_issue(START, [60, 0]).items(), site)
    assert rain_mm.index.tolist() == list(START + HOUR * np.arange(1, 13))
    assert rain_mm.tolist() == pytest.approx([10] * 6 + [0] * 6)
    assert repairs == ""


def convert_to_lines(text):
    values = json.loads(text)["cwaopendata"]["Dataset"]["Contents"]["Content"]["ContentText"]
    rows = np.array(values.split(",")).reshape(130, 130)
    return text.replace(values, r"\r\n".join(",".join(row) for row in rows))


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("cp950"),
        lambda text: json.dumps(json.loads(text), indent=2, sort_keys=True).encode(),
        lambda text: text.replace("ContentText", "contentText").replace("StartTime", "startTime").encode(),
        lambda text: text.replace("+08:00", "").encode(),
        lambda text: text.replace("T08:00:00+08:00", "T00:00:00Z").encode(),
        lambda text: convert_to_lines(text).encode(),
    ],
)
def test_encoding_and_layout_do_not_change_the_grid(encode):
    data = encode(build_rain_grid(START, GRID_LAT).decode())
    assert has_rain_grids(data)
    grid = parse_rain_grid(data)
    assert (grid.issue_time, grid.start, grid.end) == (START - 3 * HOUR, START, START + 6 * HOUR)
    np.testing.assert_allclose(grid.rain_mm, GRID_LAT, rtol=1e-6)


@pytest.mark.parametrize("marker", [-1, -999, 9999, np.nan])
def test_missing_values_are_neither_zero_nor_rain(site, marker):
    partly_missing = np.where(site.lat + 0.05 < GRID_LAT, marker, 60)
    rain_mm, repairs = read_hourly_mm(build_rain_grid_issue(START, [partly_missing, marker, 6]).items(), site)
    assert rain_mm.tolist() == pytest.approx([10] * 6 + [1] * 6)
    assert "from 2030-08-07T06:00 UTC is not used" in repairs
    assert "estimated from the track: 6" in repairs
    with pytest.raises(InputError, match="no values for the catchment of Shihmen"):
        read_hourly_mm(build_rain_grid_issue(START, [marker]).items(), site)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"ContentText": "1,2,3"}, "has 3 values"),
        ({"ContentText": ",".join(["x"] * 16900)}, "not a number"),
        ({"ContentDescription": "北緯26.65 北緯20.8 東經117.56 東經123.91"}, "other latitudes"),
        ({"Status": "Exercise"}, "not an actual forecast"),
        ({"StartTime": "soon"}, "no valid StartTime"),
        ({"IssueTime": None}, "no valid IssueTime"),
        ({"EndTime": "2030-08-07T02:00:00+08:00"}, "inconsistent"),
        ({"IssueTime": "2029-08-07T05:00:00+08:00"}, "inconsistent"),
    ],
)
def test_invalid_grid_is_rejected_with_its_cause(fields, cause):
    with pytest.raises(InputError, match=cause):
        read_rain_grids(build_rain_grid(START, 1, **fields))


def test_zip_reports_damaged_and_unrelated_members():
    truncated = build_rain_grid(START, 1)[:5000]
    result = read_rain_grids(
        make_zip({"a.json": build_rain_grid(START, 1), "b.json": truncated, "c.txt": b"c"})
    )
    assert len(result.grids) == 1
    damaged, unrelated = map(str, result.report.repairs)
    assert damaged.startswith("b.json: The rain grid is damaged")
    assert unrelated.endswith("not rain grids: 'c.txt'.")
    with pytest.raises(InputError, match=r"No rain grid can be read\. b\.json"):
        read_rain_grids(make_zip({"b.json": truncated}))


def test_catchment_off_the_grid_is_rejected(site):
    with pytest.raises(InputError, match="do not cover"):
        compute_total_mm(GRID_LAT, structs.replace(site, lat=16.9))


@pytest.mark.parametrize("step", [1, -1])
def test_newest_issue_wins_and_an_older_one_fills_only_later_hours(site, step):
    files = [
        *build_rain_grid_issue(START - 9 * DAY, [600]).items(),
        *build_rain_grid_issue(START, [6, 6, 6]).items(),
        *build_rain_grid_issue(START + 6 * HOUR, [60]).items(),
    ]
    rain_mm, repairs = read_hourly_mm(files[::step], site)
    assert rain_mm.index[0] == START + 4 * HOUR  # The newest issue is of 03:00.
    assert rain_mm.tolist() == pytest.approx([1] * 3 + [10] * 6 + [1] * 6)
    assert "from before the issue of 2030-08-07T03:00 UTC: 4" in repairs

    rain_mm, repairs = read_hourly_mm(files[::step], site, at=START)
    assert rain_mm.tolist() == pytest.approx([1] * 18)
    assert "issued after the time of this forecast: 1" in repairs


def test_real_grid_has_its_rain_on_the_windward_side_of_taiwan(samples):
    """The sample has a typhoon north-east of Taiwan. Only one of eight orientations fits the island."""
    rain_mm = parse_rain_grid((samples / SAMPLE_NAME).read_bytes()).rain_mm
    land_masks = (mask_polygon(GRID_LON, GRID_LAT, ring) for ring in load_land_rings("basin"))
    is_taiwan = next(mask for mask in land_masks if mask[65, 70])
    is_near = compute_distance_km(GRID_LAT, GRID_LON, 23.7, 121) < 170
    orientations = [np.rot90(grid, turns) for grid in (rain_mm, rain_mm.T) for turns in range(4)]
    land_to_sea = [grid[is_taiwan].mean() / grid[is_near & ~is_taiwan].mean() for grid in orientations]
    assert land_to_sea[0] > 2 * max(land_to_sea[1:])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("outline_path", "fields"),
    [
        ("data/shihmen/catchment.json", {}),
        ("facts/feitsui-catchment.json", {"lat": 24.917, "lon": 121.717, "area_km2": 303}),
    ],
)
def test_circle_approximates_the_real_outline(samples, site, outline_path, fields):
    """Compare their means where the sample's rain field is shifted over the catchment by whole cells."""
    site, rain_mm = (
        structs.replace(site, **fields),
        parse_rain_grid((samples / SAMPLE_NAME).read_bytes()).rain_mm,
    )
    border = json.loads((samples.parent / outline_path).read_bytes())["Border"]
    offsets = np.arange(-0.3, 0.3, 0.005)
    lon, lat = np.meshgrid(site.lon + offsets, site.lat + offsets)
    is_inside = mask_polygon(lon, lat, np.array([(point["Lng"], point["Lat"]) for point in border]))
    rows = abs(lat[is_inside, None] - DATUM_LAT_SHIFT - GRID_LAT[:, 0]).argmin(axis=1)
    columns = abs(lon[is_inside, None] - DATUM_LON_SHIFT - GRID_LON[0]).argmin(axis=1)
    fields_mm = [
        np.roll(rain_mm, (north, east), (0, 1)) for north in range(-8, 56, 2) for east in range(-8, 28, 2)
    ]
    errors = np.array(
        [
            compute_total_mm(field_mm, site) / outline_mm - 1
            for field_mm in fields_mm
            if (outline_mm := field_mm[rows, columns].mean()) > 10
        ]
    )
    assert len(errors) > 50
    assert np.median(abs(errors)) < 0.05
    assert np.quantile(abs(errors), 0.9) < 0.13
    assert abs(errors.mean()) < 0.02
