"""`watch update`, against a local mock of each feed."""

import json
import shlex
import zipfile

import numpy as np
import pytest

from core.arrays import DAY, HOUR
from core.cli.main import main
from core.io.feeds import cwa, cwa_rain, fetching
from core.published.inflow_fcc.forecast import FCC_VARIANTS
from core.workspace.building import build_scenario
from core.workspace.log.event_file import read_event_file
from tests.io.feeds.mock_feeds import (
    ALBA,
    BORA,
    FEED_PATHS,
    build_cwa_json,
    build_cwa_kmz,
    build_open_meteo_json,
    build_wra_json,
    serve_mock_feeds,
    set_wall_clock,
)
from tests.io.rain_grids.files import serve_rain_grids
from tests.local_server import STALL
from tests.workspace.inputs import build_hourly_csv

pytestmark = pytest.mark.slow

NOW = np.datetime64("2030-08-05T08:00:00")
START = NOW - 8 * HOUR  # the time of the first bulletin
ALERT = ("--alert-chance", "0.3")
DISTANT_BORA = (*BORA, -15)  # It passes 1,500 km south of the reservoir.


def build_responses(step):
    """Return the feeds' responses by path. Step 1 is the current hour, and step 0 an earlier poll."""
    bodies = (
        build_cwa_json(step, START),
        build_wra_json(NOW - (1 - step) * HOUR),
        build_open_meteo_json(NOW - DAY, 5 + step),
    )
    return {path: (200, body) for path, body in zip(FEED_PATHS.values(), bodies, strict=True)}


@pytest.fixture
def feed_server(monkeypatch):
    with serve_mock_feeds(monkeypatch) as server:
        set_wall_clock(monkeypatch, NOW)
        server.responses.update(build_responses(0))
        yield server


@pytest.fixture
def serve_step(feed_server, monkeypatch):
    """A function that sets the wall clock to 2 h after bulletin `step`, serves it, and returns that time."""

    def serve(step, *storms, inflow_cms=120):
        time = START + (6 * step + 2) * HOUR
        set_wall_clock(monkeypatch, time)
        feed_server.responses["/cwa"] = 200, build_cwa_json(step, START, storms)
        feed_server.responses["/wra"] = 200, build_wra_json(time, inflow_cms=inflow_cms)
        return time

    return serve


@pytest.fixture
def run_watch_update(feed_server, tmp_path, capsys):
    def run_command(*arguments):
        exit_code = main(["watch", "update", str(tmp_path / "live.tfevent"), *arguments])
        workspace = read_event_file(tmp_path / "live.tfevent")
        return exit_code, "".join(capsys.readouterr()), workspace, workspace.log.get_forecasts("shihmen")

    return run_command


def test_watch_update_issues_forecast_and_plan_without_api_key(run_watch_update, feed_server):
    exit_code, output, workspace, (*_, forecast) = run_watch_update()
    assert (exit_code, workspace.log.storm.name) == (0, "Alba")
    assert (forecast.at, forecast.level_m) == (NOW - HOUR, 243.1)
    inflow_cms = workspace.log.get_readings_table("shihmen")["inflow_cms"]
    assert inflow_cms.tolist() == [125, 124, 123, 122, 121, 120]
    assert forecast.release_cms
    assert "next decision at 10:00.\nFor study, not an operating order." in output
    assert {path.split("/")[1] for path, _ in feed_server.requests} == {"cwa", "grids", "wra"}

    assert "Nothing has changed" in run_watch_update()[1]
    feed_server.responses.update(build_responses(1))
    _, output, workspace, forecasts = run_watch_update("--open-meteo")
    assert build_scenario(workspace).hydrologic_inputs.rain_forecast.shape[1] == 6
    assert "not been verified" in output and "Since the forecast of" in output
    assert forecasts[-1].at == NOW


@pytest.mark.parametrize("feed", FEED_PATHS)
@pytest.mark.parametrize(
    ("response", "message"),
    [
        (STALL, "did not answer"),
        ((200, b"[{", {"Content-Length": 999}), "cut off"),
        ((429, b""), "limiting requests"),
        ((503, b""), "status 503"),
        ((200, b'{"data": [{"when": "today", "value": 3}]}'), "not in the form"),
        ((200, b"<html>Under maintenance</html>"), "not in the form"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_watch_update_reports_and_isolates_failed_feed(
    run_watch_update, feed_server, monkeypatch, feed, response, message
):
    *_, before = run_watch_update("--open-meteo")
    monkeypatch.setattr(fetching, "FEED_TIMEOUT_S", 1 if response is STALL else 15)
    feed_server.responses.update(build_responses(1) | {FEED_PATHS[feed]: response})
    exit_code, output, workspace, after = run_watch_update("--open-meteo")
    assert exit_code == 4
    assert f"The {feed} feed failed" in output and message in output
    counts = {
        "CWA": len(workspace.log.storm.bulletins),
        "WRA": len(workspace.log.get_readings_table("shihmen")) - 5,
        "Open-Meteo": len(workspace.log.select("rain-forecast")),
    }
    assert counts == dict.fromkeys(FEED_PATHS, 2) | {feed: 1}
    assert [forecast for forecast in after if forecast in before] == before


@pytest.mark.parametrize(
    ("feed", "body", "message", "expected_exit_code"),
    [
        ("CWA", build_cwa_json(0, storms=()), "no active storm", 0),
        ("CWA", build_cwa_json(0, NOW - DAY), "CWA feed is repeating old data", 4),
        ("CWA", build_cwa_json(0, NOW, [(*BORA, 9)]), "no longer lists Alba", 0),
        ("CWA", build_cwa_json(0, NOW - DAY, [(*BORA, 9)]), "CWA feed is repeating old data", 4),
        ("WRA", b"[]", "WRA sent no readings", 4),
        ("WRA", build_wra_json(NOW - DAY), "WRA feed is repeating old data", 4),
        ("Open-Meteo", b"", "empty reply", 4),
        ("Open-Meteo", build_open_meteo_json(NOW - 9 * DAY), "Open-Meteo feed is repeating old data", 4),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_watch_update_reports_empty_or_stale_feed(
    run_watch_update, feed_server, feed, body, message, expected_exit_code
):
    run_watch_update()
    feed_server.responses[FEED_PATHS[feed]] = 200, body
    exit_code, output, workspace, forecasts = run_watch_update("--open-meteo")
    assert message in output and exit_code == expected_exit_code
    assert forecasts[-1].at == workspace.log.now == NOW - HOUR


def test_watch_update_preserves_typed_reading(run_watch_update, tmp_path):
    run_watch_update()
    assert main(["watch", "add", str(tmp_path / "live.tfevent"), "--level-m", "242"]) == 0
    assert run_watch_update()[2].log.get_readings_table("shihmen")["level_m"].iloc[-1] == 242


def test_watch_update_continues_event_from_second_source(run_watch_update, feed_server):
    run_watch_update()
    feed_server.responses.update({"/cwa": (503, b""), "/kmz": (200, build_cwa_kmz(0, START))})
    exit_code, output, workspace, _ = run_watch_update()
    assert exit_code == 0 and "JSON is not used" in output and "Nothing has changed" in output
    assert workspace.log.storm.bulletins[0].track.radius70_km[-1] == 222

    feed_server.responses["/kmz"] = 200, build_cwa_kmz(1, START)
    exit_code, _, workspace, _ = run_watch_update()
    assert (exit_code, len(workspace.log.storm.bulletins)) == (0, 2)


def test_watch_update_with_only_kmz_relay_requests_no_other_source(
    run_watch_update, feed_server, monkeypatch
):
    for module, name in ((cwa, "CWA_JSON_URL"), (cwa_rain, "CWA_RAIN_URL")):
        monkeypatch.setattr(module, name, f"{feed_server.url}/default")
    for variable in ("TYPHOONFLOW_CWA_URL", "TYPHOONFLOW_CWA_RAIN_URL"):
        monkeypatch.delenv(variable)
    feed_server.responses["/kmz"] = 200, build_cwa_kmz(0, START)
    exit_code, output, workspace, _ = run_watch_update()
    assert (exit_code, workspace.log.storm.name) == (0, "Alba")
    assert "TYPHOONFLOW_CWA_RAIN_URL is not set" in output
    assert sorted(path for path, _ in feed_server.requests) == ["/kmz", "/wra"]


def test_new_event_does_not_follow_storm_of_old_file(run_watch_update, feed_server):
    feed_server.responses["/cwa"] = 200, build_cwa_json(0, NOW - 30 * DAY)
    exit_code, output, workspace, _ = run_watch_update(*ALERT)
    assert (exit_code, workspace.log.storm) == (4, None) and "%" not in output
    feed_server.responses["/kmz"] = 200, b""
    exit_code, output, *_ = run_watch_update(*ALERT)
    assert exit_code == 0 and "no active storm" in output


# Every active storm.


def test_new_event_selects_storm_by_flood_probability_before_distance(run_watch_update, feed_server):
    document = json.loads(build_cwa_json(0, START, [(*BORA, 0.3), (*ALBA, -1.5)]))
    depression, _ = document["cwaopendata"]["Dataset"]["TropicalCyclones"]["TropicalCyclone"]
    for fix in (*depression["AnalysisData"]["Fix"], *depression["ForecastData"]["Fix"]):
        fix.update(Pressure="1004", MaxWindSpeed="12", Circle15ms=None)
    feed_server.responses["/cwa"] = 200, json.dumps(document).encode()
    exit_code, output, workspace, (*_, forecast) = run_watch_update(*ALERT)
    assert (exit_code, workspace.log.storm.name) == (3, "Alba")
    assert "ALERT. Alba 2030" in output and "Also active: Bora" in output
    probability = forecast.exceedance_probability
    assert run_watch_update("--alert-chance", str(probability))[0] == 3
    assert run_watch_update("--alert-chance", str(probability + 0.004))[0] == 0


def test_new_event_follows_nearest_of_equally_probable_storms(
    run_watch_update, serve_step, run_watch, tmp_path
):
    serve_step(0, DISTANT_BORA, (*ALBA, -12))
    run_watch("add", tmp_path / "live.tfevent", "--threshold-cms", 90_000)
    assert run_watch_update()[2].log.storm.name == "Alba"


def test_other_storm_raises_alert_and_offered_command_follows_it(
    run_watch_update, serve_step, run_watch, tmp_path, capsys
):
    serve_step(0, DISTANT_BORA)
    assert run_watch_update(*ALERT)[0] == 0
    run_watch("add", tmp_path / "live.tfevent", "--threshold-cms", 1500, "--rain-mm", 0)
    (tmp_path / "alba-2030.tfevent").write_bytes(b"another file")
    serve_step(1, DISTANT_BORA, (*ALBA, 0))
    exit_code, output, workspace, _ = run_watch_update(*ALERT)
    assert (exit_code, workspace.log.storm.name) == (3, "Bora")
    assert workspace.log.storm.lat.max() < 15
    alert_line, _, command = output.split("ALERT. ")[1].splitlines()[:3]
    assert alert_line.startswith("Alba 2030: the probability of exceeding 1,500 m³/s from now on is ")

    saved = (tmp_path / "live.tfevent").read_bytes()
    program, *arguments = shlex.split(command)
    assert (program, main(arguments)) == ("typhoonflow", 3)
    assert alert_line in capsys.readouterr().out
    followed = read_event_file(tmp_path / "alba-2030-2.tfevent")
    assert (followed.log.storm.name, followed.get_raw_settings()) == ("Alba", {"threshold": "1500"})
    assert (tmp_path / "live.tfevent").read_bytes() == saved
    assert "alba-2030-2.tfevent --storm Alba --alert-chance" in run_watch_update(*ALERT)[1]


def test_storm_option_does_not_change_storm_of_event(run_watch_update, serve_step):
    serve_step(0, DISTANT_BORA, (*ALBA, 0))
    exit_code, output, workspace, _ = run_watch_update("--storm", "Typo")
    assert (exit_code, workspace.log.storm) == (5, None) and "No storm 'Typo'" in output
    run_watch_update("--storm", "Bora")
    serve_step(1, DISTANT_BORA, (*ALBA, 0))
    _, output, workspace, _ = run_watch_update("--storm", "Alba")
    assert "cannot follow Alba 2030" in output
    assert (workspace.log.storm.name, len(workspace.log.storm.bulletins)) == ("Bora", 2)


def test_depression_beside_followed_storm_is_assessed_and_not_merged(run_watch_update, serve_step):
    serve_step(0, (*ALBA, 0))
    run_watch_update()
    serve_step(1, ("", "", 1.5), (*ALBA, 0))
    _, output, workspace, _ = run_watch_update()
    assert workspace.log.storm.get_history().lat.tolist() == [20, 20.42]
    assert "Also active. Unnamed 2030" in output


def test_storm_without_forecast_is_named_and_is_not_all_clear(run_watch_update, feed_server, serve_step):
    serve_step(0, DISTANT_BORA)
    run_watch_update()
    document = json.loads(build_cwa_json(0, START, [DISTANT_BORA, (*ALBA, 0)]))
    del document["cwaopendata"]["Dataset"]["TropicalCyclones"]["TropicalCyclone"][1]["ForecastData"]
    feed_server.responses["/cwa"] = 200, json.dumps(document).encode()
    exit_code, output, *_ = run_watch_update(*ALERT)
    assert exit_code == 5 and "No forecast can be made for Alba 2030. " in output


def test_distant_storm_is_not_assessed_with_flood_of_another(run_watch_update, serve_step):
    time = serve_step(10, DISTANT_BORA, (*ALBA, 0), inflow_cms=3000)
    exit_code, output, workspace, _ = run_watch_update(*ALERT)
    assert (exit_code, workspace.log.storm.name, workspace.log.now) == (3, "Alba", time)
    assert "Also active. Bora 2030: the probability of exceeding 1,000 m³/s from now on is under 1%" in output


def test_real_july_bulletins_raise_alert_for_bavi_in_watch_of_depression(
    samples, run_watch_update, feed_server, monkeypatch
):
    monkeypatch.delenv("TYPHOONFLOW_CWA_URL")
    exit_codes = {}
    with zipfile.ZipFile(samples / "cwa-kmz-july-2026.zip") as archive:
        for name in ("02T214004", "03T100004", "09T174003", "10T234003", "13T102004"):
            time = np.datetime64(f"2026-07-{name[:5]}", "s") - 8 * HOUR  # The names are in Taiwan time.
            set_wall_clock(monkeypatch, time)
            feed_server.responses["/kmz"] = 200, archive.read(f"2026-07-{name}.kmz")
            feed_server.responses["/wra"] = 200, build_wra_json(time)
            exit_code, output, workspace, _ = run_watch_update("--storm", "CWA2026-TD09", *ALERT)
            exit_codes[name[:2]] = exit_code
            assert ("ALERT. Bavi 2026" in output) == (exit_code == 3)
    assert exit_codes == {"02": 0, "03": 0, "09": 3, "10": 3, "13": 5}
    assert workspace.log.storm.name == "Maysak"


# Figures that are no longer current.


def test_peak_of_46_hours_ago_raises_no_alert(run_watch_update, serve_step, run_watch, write_file, tmp_path):
    time = serve_step(18, (*ALBA, 0), inflow_cms=60)
    inflow_cms = np.interp(np.arange(-70, -5), [-70, -46, -20, -6], [60, 2500, 150, 66])
    run_watch_update()
    flood = write_file("flood.csv", build_hourly_csv(time - 6 * HOUR, 65, inflow_cms=inflow_cms))
    run_watch("add", tmp_path / "live.tfevent", flood)
    exit_code, output, _, (*_, forecast) = run_watch_update(*ALERT)
    assert (forecast.peak_cms, np.datetime64(forecast.peak_time)) == (2500, time - 46 * HOUR)
    assert exit_code == 0 and "past peak, 2,500 m³/s" in output and "from now on is under 1%" in output


@pytest.mark.parametrize(("elapsed_h", "expected_text"), [(60, "is under 1%"), (200, "over five days old")])
def test_stored_probability_of_past_hours_raises_no_alert(
    run_watch_update, serve_step, feed_server, monkeypatch, elapsed_h, expected_text
):
    time = serve_step(8, (*ALBA, 0))
    assert run_watch_update(*ALERT)[0] == 3
    feed_server.responses.update({"/cwa": (503, b""), "/wra": (503, b"")})
    set_wall_clock(monkeypatch, time + 4 * HOUR)
    exit_code, output, *_ = run_watch_update(*ALERT)
    assert exit_code == 3 and "This order is out of date" in output
    set_wall_clock(monkeypatch, time + elapsed_h * HOUR)
    exit_code, output, *_ = run_watch_update(*ALERT)
    assert exit_code == 4 and expected_text in output


def test_forecast_whose_hours_have_all_passed_is_not_shown(run_watch_update, serve_step, feed_server):
    serve_step(20, (*ALBA, 0))
    run_watch_update()
    serve_step(30)
    feed_server.responses["/wra"] = 503, b""
    exit_code, output, *_ = run_watch_update(*ALERT)
    assert exit_code == 4 and "hours of their forecast have passed" in output and "m³/s" not in output


@pytest.mark.parametrize(("step", "active_storms"), [(2, []), (2, [DISTANT_BORA]), (11, [])])
def test_delisted_storm_that_had_not_arrived_raises_no_alert(
    run_watch_update, serve_step, step, active_storms
):
    assert run_watch_update(*ALERT)[0] == 3
    serve_step(step, *active_storms)
    exit_code, output, *_ = run_watch_update(*ALERT)
    assert exit_code == 5 and "its track forecast of 2030-08-05T00:00 UTC is out of date" in output
    assert "Forecast of" not in output and "next decision" not in output


def test_flood_that_outlasts_its_storm_raises_alert(run_watch_update, serve_step):
    serve_step(10, (*ALBA, 0), inflow_cms=2500)
    run_watch_update()
    serve_step(12, inflow_cms=2500)
    exit_code, output, *_ = run_watch_update(*ALERT)
    assert exit_code == 3 and "no active storm" in output


def test_method_without_ensemble_raises_alert(run_watch_update, run_watch, tmp_path):
    run_watch_update()
    run_watch("add", tmp_path / "live.tfevent", "--method", next(iter(FCC_VARIANTS)))
    exit_code, *_, (*_, forecast) = run_watch_update(*ALERT)
    assert (exit_code, forecast.exceedance_probability) == (3, None)


def test_failed_forecast_exits_with_cause_and_saves_inputs(
    run_watch_update, serve_step, write_file, tmp_path, capsys
):
    assert run_watch_update(*ALERT)[0] == 3
    rain = write_file("rain.csv", build_hourly_csv(NOW + 15 * DAY + 12 * HOUR, 6, rain_mm=[1, 3] * 3))
    assert main(["watch", "add", str(tmp_path / "live.tfevent"), str(rain)]) == 5
    stdout, stderr = capsys.readouterr()
    assert stderr.count("must lie within 12 days") == 1 and "m³/s" not in stdout
    serve_step(1, (*ALBA, 0))
    exit_code, output, workspace, _ = run_watch_update(*ALERT)
    assert exit_code == 5 and "must lie within 12 days" in output and "m³/s" not in output
    assert len(workspace.log.storm.bulletins) == 2
    assert main(["watch", "undo", str(tmp_path / "live.tfevent")]) == 0
    assert run_watch_update(*ALERT)[0] == 3


# CWA's rain grids.


def get_rain_total_mm(workspace, at=None):
    """Return the source and the total of the rain forecast in use, or `None`."""
    entry = build_scenario(workspace, at).rain_entry
    return entry and (entry.source, round(entry.get_rain_table().sum().mean()))


def test_rain_grids_outrank_open_meteo_until_they_expire(run_watch_update, serve_step, feed_server):
    time = serve_step(6, (*ALBA, 0))
    exit_code, output, workspace, _ = run_watch_update("--open-meteo")
    assert exit_code == 0 and "CWA has no current rain forecast" in output
    assert get_rain_total_mm(workspace) == ("Open-Meteo", 180)

    serve_rain_grids(feed_server, time, [50] * 8)
    for _ in range(2):
        exit_code, output, workspace, _ = run_watch_update("--open-meteo")
        assert exit_code == 0 and "Open-Meteo's rain is not used" in output
        assert get_rain_total_mm(workspace) == ("CWA QPF", 400)
    assert len(workspace.log.select("rain-forecast")) == 2

    serve_step(10, (*ALBA, 0))
    exit_code, output, workspace, _ = run_watch_update()
    assert exit_code == 0 and "from CWA QPF is no longer used" in output
    assert (get_rain_total_mm(workspace), get_rain_total_mm(workspace, time)) == (None, ("CWA QPF", 400))
    assert get_rain_total_mm(run_watch_update("--open-meteo")[2]) == ("Open-Meteo", 180)


def test_newer_rain_grids_supersede_older_but_never_user_forecast(
    run_watch_update, serve_step, feed_server, run_watch, write_file, tmp_path
):
    for step, block_mm in ((6, 50), (7, 10)):
        serve_rain_grids(feed_server, time := serve_step(step, (*ALBA, 0)), [block_mm] * 8)
        workspace = run_watch_update()[2]
    # The older issue supplies only the 3 h between the newer one's issue time and its first grid.
    assert get_rain_total_mm(workspace) == ("CWA QPF", 50 / 2 + 8 * 10)
    rain = write_file("rain.csv", build_hourly_csv(time + DAY, 24, rain_mm=[4, 6] * 12))
    run_watch("add", tmp_path / "live.tfevent", rain)
    serve_rain_grids(feed_server, serve_step(8, (*ALBA, 0)), [70] * 8)
    _, output, workspace, _ = run_watch_update()
    assert get_rain_total_mm(workspace) == ("rain.csv", 120) and "stored but not used" in output


def test_failed_rain_feed_is_fault_and_leaves_current_grids_in_use(run_watch_update, serve_step, feed_server):
    serve_rain_grids(feed_server, serve_step(6, (*ALBA, 0)), [50] * 8)
    run_watch_update()
    feed_server.responses.update({path: (500, b"") for path in feed_server.responses if "grids" in path})
    exit_code, output, workspace, _ = run_watch_update("--open-meteo")
    assert exit_code == 4 and "The CWA QPF feed failed" in output
    assert get_rain_total_mm(workspace) == ("CWA QPF", 400)


@pytest.mark.parametrize(("block_mm", "expected_exit_code"), [(0.5, 0), (150, 3)])
def test_rain_grids_apply_only_to_storm_that_brings_the_rain(
    run_watch_update, serve_step, feed_server, block_mm, expected_exit_code
):
    serve_rain_grids(feed_server, serve_step(7, DISTANT_BORA, (*ALBA, 0)), [block_mm] * 8)
    exit_code, output, workspace, _ = run_watch_update("--storm", "Bora", *ALERT)
    assert exit_code == expected_exit_code and "ALERT. Bora" not in output
    assert get_rain_total_mm(workspace) is None and "does not follow the storm that brings" in output
