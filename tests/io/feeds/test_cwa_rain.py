"""The feed of CWA's rain grids, against a local server."""

import numpy as np
import pytest
from msgspec import structs

from core.arrays import DAY, HOUR
from core.io.feeds import cwa_rain, fetching
from core.io.feeds.cwa_rain import GRID_FILE_NAMES, fetch_rain_grids
from core.io.feeds.fetching import FeedError
from core.io.rain_grids.catchment import average_rain_grids
from tests.io.feeds.mock_feeds import serve_mock_feeds
from tests.io.rain_grids.files import build_rain_grid, serve_rain_grids
from tests.local_server import STALL

START = np.datetime64("2026-10-24T00:00:00")  # as in the real sample
TOTALS_MM = [6, 12, 18, 24, 30, 36, 42, 48]
FAILURES = {
    "HTTP status 404": (404, b""),
    "HTTP status 403": (403, b"<Error><Code>AccessDenied</Code></Error>"),
    "HTTP status 503": (503, b""),
    "not in the form": (200, b"<html>Maintenance</html>"),
    "damaged or cut off": (200, build_rain_grid(START, 1)[:9000]),
    "has 2 values": (200, build_rain_grid(START, 1, ContentText="1,2")),
    "did not answer": STALL,
}


@pytest.fixture
def server(monkeypatch):
    with serve_mock_feeds(monkeypatch) as server:
        monkeypatch.setenv("TYPHOONFLOW_CWA_RAIN_URL", f"{server.url}/grids/")
        monkeypatch.setattr(cwa_rain, "read_wall_clock", lambda: START + HOUR)
        yield server


@pytest.fixture
def site(shihmen):
    return shihmen.model.site


def list_totals_mm(result):
    return [grid.rain_mm.mean() for grid in result.grids]


def test_current_issue_is_fetched_with_one_request_per_grid(server, site):
    serve_rain_grids(server, START, TOTALS_MM)
    result = fetch_rain_grids(site)
    assert list_totals_mm(result) == TOTALS_MM
    assert result.report.repairs == []
    assert sorted(path for path, _ in server.requests) == [f"/grids/{name}" for name in GRID_FILE_NAMES]


@pytest.mark.parametrize("offset", [-90 * DAY, -DAY, 2 * DAY])
def test_old_or_postdated_grids_cost_two_requests_and_are_not_a_failure(server, site, offset):
    serve_rain_grids(server, START + offset, TOTALS_MM)
    message = fetch_rain_grids(site)
    assert (message.code, message.values) == ("rain_grids_not_current", {"time": START + offset - 3 * HOUR})
    assert len(server.requests) == 2


@pytest.mark.parametrize("index", [0, 3, 7])
def test_one_old_grid_is_skipped_and_reported(server, site, index):
    serve_rain_grids(server, START, TOTALS_MM)
    server.responses[f"/grids/{GRID_FILE_NAMES[index]}"] = 200, build_rain_grid(START - 30 * DAY, 500)
    result = fetch_rain_grids(site)
    assert list_totals_mm(result) == TOTALS_MM[:index] + TOTALS_MM[index + 1 :]
    assert list(map(str, result.report.repairs)) == [
        f"{GRID_FILE_NAMES[index]}: It is not used, because it was issued at 2026-09-23T21:00 UTC."
    ]


def test_partly_updated_server_gives_each_hour_its_newest_issue(server, site):
    serve_rain_grids(server, START - 6 * HOUR, [6] * 8)
    serve_rain_grids(server, START, [60] * 3)
    result = fetch_rain_grids(site)
    rain_mm = average_rain_grids(result.grids, site, result.report).rain_mm
    assert rain_mm.tolist() == pytest.approx([10] * 18 + [1] * 24)


@pytest.mark.parametrize(
    "cause",
    [pytest.param(cause, marks=[pytest.mark.slow] * (reply is STALL)) for cause, reply in FAILURES.items()],
)
def test_failure_of_one_grid_is_reported_and_of_all_is_raised(server, site, monkeypatch, cause):
    monkeypatch.setattr(fetching, "FEED_TIMEOUT_S", 1 if FAILURES[cause] is STALL else 15)
    serve_rain_grids(server, START, TOTALS_MM)
    server.responses[f"/grids/{GRID_FILE_NAMES[0]}"] = FAILURES[cause]
    result = fetch_rain_grids(site)
    assert list_totals_mm(result) == TOTALS_MM[1:]
    (repair,) = result.report.repairs
    assert (repair.part, cause in repair.reason) == (GRID_FILE_NAMES[0], True)

    server.requests.clear()
    server.responses.update({f"/grids/{name}": FAILURES[cause] for name in GRID_FILE_NAMES})
    with pytest.raises(FeedError, match=cause):
        fetch_rain_grids(site)
    assert len(server.requests) == 2


def test_catchment_off_the_grid_needs_no_request(server, site):
    assert fetch_rain_grids(structs.replace(site, lat=16.9)).code == "off_rain_grid"
    assert server.requests == []


def test_real_reply_is_used_while_current_and_not_a_day_later(server, site, samples, monkeypatch):
    server.responses[f"/grids/{GRID_FILE_NAMES[0]}"] = (
        200,
        (samples / "cwa-F-C0041-rain-grid.json").read_bytes(),
    )
    result = fetch_rain_grids(site)
    assert len(result.report.repairs) == 7
    rain_mm = average_rain_grids(result.grids, site, result.report).rain_mm
    assert (rain_mm.index[0], len(rain_mm)) == (START + HOUR, 6)
    assert rain_mm.sum() == pytest.approx(21.1, rel=0.12)  # the mean inside the catchment's outline

    monkeypatch.setattr(cwa_rain, "read_wall_clock", lambda: START + DAY)
    assert fetch_rain_grids(site).code == "rain_grids_not_current"
