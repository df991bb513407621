import numpy as np
import pytest

from core.arrays import HOUR
from core.errors import InputError
from core.tracks.approach import find_closest_approach, select_default_issue_time
from core.tracks.intensity import CLASS_NAMES, classify_intensity
from tests.storms import make_straight_track

SHIHMEN_POSITION = 24.645, 121.337


def test_get_snapshot_excludes_forecast_before_issue_time():
    track = make_straight_track((20, 130), (24, 122), 9, is_forecast=np.arange(9) > 4)
    assert len(track.get_snapshot(track.time[3])) == 4
    assert len(track.get_snapshot(track.time[4])) == 9
    assert len(track.get_history(track.time[8])) == 5
    with pytest.raises(InputError, match="before the first fix"):
        track.get_history(track.time[0] - HOUR)


def test_resample_fixes_preserves_last_fix_and_missing_pressure():
    track = make_straight_track(
        (20, 358), (23, 361), 4, step_h=3, pressure_hpa=[990, 980, 970, np.nan]
    ).resample_fixes()
    np.testing.assert_allclose(track.lon, [359, 1])
    np.testing.assert_array_equal(track.pressure_hpa, [980, np.nan])


def test_default_issue_time_is_48_h_before_soudelor_landfall(soudelor):
    landfall = np.datetime64("2015-08-07T20:40")  # CWA
    assert abs(find_closest_approach(soudelor, *SHIHMEN_POSITION).time - landfall) < 3 * HOUR
    assert abs(select_default_issue_time(soudelor, *SHIHMEN_POSITION) - (landfall - 48 * HOUR)) < 3 * HOUR


def test_default_issue_time_is_last_fix_for_approaching_storm():
    track = make_straight_track((15, 140), (20, 128))
    assert select_default_issue_time(track, *SHIHMEN_POSITION) == track.time[-1]


def test_classify_intensity_uses_wind_then_pressure():
    track = make_straight_track(
        (0, 0), (1, 1), 3, wind_ms=[20, np.nan, np.nan], pressure_hpa=[900, 955, np.nan]
    )
    assert [CLASS_NAMES[index] for index in classify_intensity(track)] == [
        "Tropical storm",
        "Typhoon",
        "Unknown",
    ]
