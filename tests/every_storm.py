"""End-to-end checks of one storm. `python -m tests.every_storm embedded cma` checks complete archives."""

import sys
import traceback

import numpy as np

from core.analogs.alignment import compute_barycentre
from core.analogs.search import find_analogs
from core.arrays import HOUR
from core.geo import compute_distance_km
from core.inflow.forcing_track import build_forcing_track
from core.inflow.inputs import HydrologicInputs
from core.io.archives import load_archive
from core.reservoir.reservoir import load_bundled_reservoir
from core.track_forecast.forecast import forecast_track
from core.workspace.inflow_methods import forecast_inflow_by_method

ANALOG_COUNT, MEMBER_COUNT = 10, 30
FORECAST_STEP_H = 6
MAX_SPEED_KMH = 200
MIN_PRESSURE_HPA, MAX_PRESSURE_HPA = 840, 1040
MAX_HOURLY_RAIN_MM, MAX_TOTAL_RAIN_MM = 150, 2000
MAX_RAIN_RADIUS_KM = 1250
MAX_PEAK_CMS = 40_000  # for the ensemble's 90th percentile; over four times the record


def check_rain(forecast, site):
    """Assert that the rain is physically plausible, and falls only while the storm or its cone is near."""
    rain_mm, time, track = forecast.ensemble.rain_mm, forecast.time, forecast.forcing_track.track
    assert rain_mm.max() <= MAX_HOURLY_RAIN_MM
    assert rain_mm.sum(axis=1).max() < MAX_TOTAL_RAIN_MM
    assert time[-1] >= forecast.forcing_track.now + 48 * HOUR
    positions = track.interpolate_fixes(time.clip(track.time[0], track.time[-1]))
    distance_km = compute_distance_km(positions.lat, positions.lon, site.lat, site.lon)
    is_near = distance_km - 3 * positions.radius70_km < MAX_RAIN_RADIUS_KM
    assert not rain_mm[0, ~is_near | (abs(time - positions.time) > 36 * HOUR)].any()


def check_analogs(history, archive):
    for method in ("default", "paper"):
        search = find_analogs(history, archive, ANALOG_COUNT, method)
        assert len(search.analogs) == ANALOG_COUNT
        assert np.isfinite([*search.table()["distance"], *compute_barycentre(search).lat]).all()


def check_track_forecast(history):
    path = forecast_track(history).path
    step_km = compute_distance_km(path.lat[:-1], path.lon[:-1], path.lat[1:], path.lon[1:])
    assert (step_km < FORECAST_STEP_H * MAX_SPEED_KMH).all()
    assert ((path.pressure_hpa[1:] > MIN_PRESSURE_HPA) & (path.pressure_hpa[1:] < MAX_PRESSURE_HPA)).all()
    assert (path.radius70_km[1:] > 0).all()


def check_inflow(forcing_track, model):
    for method in ("default", "fcc-mean-3"):
        forecast = forecast_inflow_by_method(
            method, model, forcing_track, HydrologicInputs(), member_count=MEMBER_COUNT
        )
        assert (forecast.ensemble.inflow_cms >= 0).all()
        assert forecast.peak_range_cms[1] < MAX_PEAK_CMS
        if method == "default":
            check_rain(forecast, model.site)


def check_storm(track, archive, model):
    """Check the forecasts issued at the second, middle and last fix of `track`, and its replay."""
    if len(track) < 2:
        return
    for issue_time in track.time[np.unique([1, len(track) // 2, len(track) - 1])]:
        history = track.get_history(issue_time)
        check_analogs(history, archive)
        check_track_forecast(history)
        check_inflow(build_forcing_track(track, model.site, issue_time), model)
    check_inflow(build_forcing_track(track, model.site, None), model)


def main(archive_keys):
    """Print each failure with the line of the failed check. Return exit code 1 if there is any."""
    model, failure_count = load_bundled_reservoir().model, 0
    for archive in map(load_archive, archive_keys):
        for track in archive.tracks:
            try:
                check_storm(track, archive, model)
            except Exception as error:
                failure_count += 1
                frames = traceback.extract_tb(error.__traceback__)
                line_number = [frame.lineno for frame in frames if frame.filename == __file__][-1]
                print(track.storm_id, repr(error), "at line", line_number, flush=True)
        print(f"{archive.key}: {len(archive)} storms; {failure_count} failures so far", flush=True)
    return int(failure_count > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
