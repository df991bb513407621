import json
import traceback
import zipfile

import numpy as np
import pytest

from core.arrays import DAY, HOUR
from core.errors import InputError
from core.io.feeds import cwa, fetching
from core.io.feeds.cwa import fetch_active_storms, poll_active_storms
from tests.io.feeds.mock_feeds import ALBA, BORA, START, build_cwa_json, build_cwa_kmz, serve_mock_feeds
from tests.io.tracks.files import make_cwa_api_response
from tests.local_server import STALL

API_KEY = "CWA-DUMMY-TEST-KEY"
NOW, MAX_AGE = START + 8 * HOUR, 9 * HOUR
CURRENT_JSON, CURRENT_KMZ = build_cwa_json(1), build_cwa_kmz(1)
S3_ERROR = b'<?xml version="1.0" encoding="UTF-8"?><Error><Code>AccessDenied</Code></Error>'
# Each failure, as a function of the valid body, and a part of its message.
FAILURES = {
    "timeout": (lambda _: STALL, "did not answer"),
    "403": (lambda _: (403, S3_ERROR), "status 403"),
    "404": (lambda _: (404, b""), "status 404"),
    "500": (lambda _: (500, b""), "status 500"),
    "cut-off": (lambda body: (200, body[:-1], {"Content-Length": len(body)}), "cut off"),
    "truncated": (lambda body: (200, body[: len(body) // 2]), "not in the form"),
    "html": (lambda _: (200, b"<html><body>Under maintenance</body></html>"), "not in the form"),
    "blank": (lambda _: (200, b""), "not in the form"),
    "oversize": (lambda body: (200, body + b" " * fetching.MAX_RESPONSE_BYTES), "size limit"),
}


@pytest.fixture
def cwa_server(monkeypatch):
    with serve_mock_feeds(monkeypatch) as server:
        yield server


def test_fetch_active_storms_returns_forecasts_and_sends_key_in_header(cwa_server):
    cwa_server.responses["/cwa"] = 200, make_cwa_api_response("ALBA", "BORA")
    tracks = fetch_active_storms(f" {API_KEY}\n").tracks
    assert [(track.name, track.is_forecast.sum()) for track in tracks] == [("Alba", 2), ("Bora", 2)]
    ((path, headers),) = cwa_server.requests
    assert (path, headers["Authorization"]) == ("/cwa", API_KEY)


@pytest.mark.parametrize("response", [make_cwa_api_response(), b'{"records": {"TropicalCyclones": null}}'])
def test_fetch_active_storms_returns_none_without_storms(cwa_server, response):
    cwa_server.responses["/cwa"] = 200, response
    assert fetch_active_storms(API_KEY) is None


@pytest.mark.parametrize(
    ("response", "message"),
    [
        ((401, API_KEY.encode()), "refused the key"),
        ((503, b""), "status 503"),
        ((302, b"", {"Location": "/elsewhere"}), "status 302"),
        (STALL, "did not answer"),
        ((200, b"{", {"Content-Length": 99}), "cut off"),
        ((200, f"<html>{API_KEY}</html>".encode()), "not in the form"),
        ((200, b'{"records": {"Storms": []}}'), "not in the form"),
        ((200, b'{"records": {"TropicalCyclones": {"Cyclone": [{}]}}}'), "not in the form"),
        ((200, make_cwa_api_response("ALBA").replace(b"CoordinateLat", b"Lat")), "not in the form"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_fetch_active_storms_errors_omit_api_key(cwa_server, monkeypatch, caplog, response, message):
    monkeypatch.setattr(fetching, "FEED_TIMEOUT_S", 0.2 if response is STALL else 15)
    caplog.set_level("DEBUG")
    cwa_server.responses["/cwa"] = response
    with pytest.raises(InputError, match=message) as raised:
        fetch_active_storms(API_KEY)
    assert API_KEY not in "".join(traceback.format_exception(raised.value)) + caplog.text
    assert len(cwa_server.requests) == 1


@pytest.mark.parametrize("key", ["", "two\nlines", "金鑰"])
def test_fetch_active_storms_rejects_malformed_key_before_request(cwa_server, key):
    with pytest.raises(InputError, match="not a CWA key"):
        fetch_active_storms(key)
    assert cwa_server.requests == []


def test_data_live_command_uses_api_key_variable(cwa_server, monkeypatch, cli, cli_error):
    cwa_server.responses["/cwa"] = 200, make_cwa_api_response("ALBA")
    monkeypatch.delenv("CWA_API_KEY", raising=False)
    assert "Set CWA_API_KEY" in cli_error("data", "live")
    monkeypatch.setenv("CWA_API_KEY", API_KEY)
    assert cli("data", "live")["radius70_km"].max() == 150


def poll_names_and_codes(now=NOW):
    active = poll_active_storms(None, now, MAX_AGE)
    return [track.name for track in active.tracks], [message.code for message in active.messages]


@pytest.fixture(params=["synthetic", "real"])
def replies(request):
    """A JSON reply, a KMZ reply of Alba or Bavi, and a time at which the KMZ is current."""
    if request.param == "synthetic":
        return CURRENT_JSON, CURRENT_KMZ, NOW
    samples = request.getfixturevalue("samples")
    with (
        zipfile.ZipFile(samples / "cwa-keyless-json-2026.zip") as json_archive,
        zipfile.ZipFile(samples / "cwa-kmz-july-2026.zip") as kmz_archive,
    ):
        bodies = json_archive.read(json_archive.namelist()[0]), kmz_archive.read("2026-07-10T234003.kmz")
    return *bodies, np.datetime64("2026-07-10T16:00:00")


def test_poll_active_storms_uses_current_json_without_key_or_kmz(cwa_server):
    cwa_server.responses["/cwa"] = 200, CURRENT_JSON
    active = poll_active_storms(None, NOW, MAX_AGE)
    assert ([len(track.get_history()) for track in active.tracks], active.messages) == ([2], [])
    ((path, headers),) = cwa_server.requests
    assert path == "/cwa" and "Authorization" not in headers


def test_poll_active_storms_reads_real_json_until_it_is_old(cwa_server, samples):
    with zipfile.ZipFile(samples / "cwa-keyless-json-2026.zip") as archive:
        cwa_server.responses["/cwa"] = 200, archive.read("cwa-s3-W-C0034-005-62416e86.json")
    cwa_server.responses["/kmz"] = 200, b""
    sent = np.datetime64("2026-08-22T20:07:09")
    assert poll_names_and_codes(now=sent) == (["Saudel", "Narra", "", ""], [])
    assert poll_names_and_codes(now=sent + 30 * DAY) == ([], [])


@pytest.mark.parametrize("failure", FAILURES)
def test_poll_active_storms_uses_kmz_if_json_fails(cwa_server, monkeypatch, replies, failure):
    (json_body, kmz_body, now), (build_response, expected_text) = replies, FAILURES[failure]
    monkeypatch.setattr(fetching, "FEED_TIMEOUT_S", 0.5 if failure == "timeout" else 15)
    cwa_server.responses.update({"/cwa": build_response(json_body), "/kmz": (200, kmz_body)})
    active = poll_active_storms(None, now, MAX_AGE)
    assert [track.name for track in active.tracks] in (["Alba"], ["Bavi"])
    assert [expected_text in str(message) for message in active.messages] == [True]


@pytest.mark.parametrize("failure", [name for name in FAILURES if name != "blank"])
def test_poll_active_storms_names_both_failures(cwa_server, monkeypatch, replies, failure):
    (_, kmz_body, now), (build_response, expected_text) = replies, FAILURES[failure]
    monkeypatch.setattr(fetching, "FEED_TIMEOUT_S", 0.5 if failure == "timeout" else 15)
    cwa_server.responses.update({"/cwa": (502, b""), "/kmz": build_response(kmz_body)})
    with pytest.raises(InputError, match=f"As JSON: .*status 502.* As KMZ: .*{expected_text}"):
        poll_active_storms(None, now, MAX_AGE)


def build_old_json(age):
    return build_cwa_json(0, NOW - age, [(*BORA, 0)])


@pytest.mark.parametrize(
    ("json_body", "kmz_body", "expected"),
    [
        (build_old_json(MAX_AGE), CURRENT_KMZ, (["Bora"], [])),
        (build_old_json(MAX_AGE + HOUR), CURRENT_KMZ, (["Alba"], ["feed_source_is_old"])),
        (build_old_json(DAY), build_cwa_kmz(0, NOW - 2 * DAY), (["Bora"], ["feed_source_is_old"])),
        (build_old_json(DAY), b"", (["Bora"], [])),
        (build_old_json(30 * DAY), b"", ([], [])),
        (build_old_json(30 * DAY), build_cwa_kmz(0, storms=()), ([], [])),
        (build_cwa_json(0, storms=()), CURRENT_KMZ, (["Alba"], [])),
        (build_cwa_json(0, storms=()), build_cwa_kmz(0, NOW - 30 * DAY), ([], [])),
    ],
    ids=["current", "old", "both-old", "in-force", "ended", "ended-kml", "empty-json", "empty-json-old-kmz"],
)
def test_poll_active_storms_selects_source_by_time(cwa_server, json_body, kmz_body, expected):
    cwa_server.responses.update({"/cwa": (200, json_body), "/kmz": (200, kmz_body)})
    assert poll_names_and_codes() == expected


def test_poll_active_storms_names_storm_without_position(cwa_server):
    document = json.loads(build_cwa_json(1, storms=[(*ALBA, 0), (*BORA, 5)]))
    document["cwaopendata"]["Dataset"]["TropicalCyclones"]["TropicalCyclone"][1].update(
        AnalysisData=None, ForecastData=None
    )
    cwa_server.responses["/cwa"] = 200, json.dumps(document).encode()
    active = poll_active_storms(None, NOW, MAX_AGE)
    assert len(active.tracks) == 1 and "Bora" in " ".join(map(str, active.messages))


@pytest.mark.parametrize(
    ("relay_variables", "api_key", "expected_paths"),
    [
        ([], None, ["/CWA_JSON_URL", "/CWA_KMZ_URL"]),
        ([], API_KEY, ["/CWA_KEYED_URL", "/CWA_KMZ_URL"]),
        (["TYPHOONFLOW_CWA_KMZ_URL"], None, ["/kmz"]),
        (["TYPHOONFLOW_CWA_KMZ_URL"], API_KEY, ["/CWA_KEYED_URL", "/kmz"]),
        (["TYPHOONFLOW_CWA_URL"], None, ["/cwa"]),
        (["TYPHOONFLOW_CWA_URL"], API_KEY, ["/cwa"]),
    ],
)
def test_poll_active_storms_requests_only_enabled_sources(
    cwa_server, monkeypatch, relay_variables, api_key, expected_paths
):
    for name in ("CWA_JSON_URL", "CWA_KEYED_URL", "CWA_KMZ_URL"):
        monkeypatch.setattr(cwa, name, f"{cwa_server.url}/{name}")
    for variable in {"TYPHOONFLOW_CWA_URL", "TYPHOONFLOW_CWA_KMZ_URL"} - set(relay_variables):
        monkeypatch.delenv(variable)
    with pytest.raises(InputError, match="status 404"):
        poll_active_storms(api_key, NOW, MAX_AGE)
    assert [path for path, _ in cwa_server.requests] == expected_paths
    assert not any("Authorization" in headers for _, headers in cwa_server.requests[1:])
