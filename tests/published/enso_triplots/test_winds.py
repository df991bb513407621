import numpy as np
import pandas as pd
import pytest

from core.enso.groups import list_episode_groups
from core.errors import InputError
from core.published.enso_triplots.features import compute_fix_features, filter_by_wind_coverage
from core.published.enso_triplots.winds import assign_reanalysis_winds
from tests.published.enso_triplots.reanalysis import make_wind_dataset

NCEP_NAMES = {"u": "uwnd", "v": "vwnd"}
ERA5_NAMES = {"time": "valid_time", "level": "pressure_level", "lat": "latitude", "lon": "longitude"}
FIXES = pd.DataFrame(
    {
        "time": pd.to_datetime(["1997-08-01 06:00", "1997-08-02 18:00", "1999-08-01 00:00"]),
        "lat": [12.3, 31.0, 20.0],
        "lon": [141.7, 184.0, 130.0],
    }
)


def sample_winds(*datasets, fixes=FIXES):
    return assign_reanalysis_winds(fixes, [("winds.nc", bytes(dataset.to_netcdf())) for dataset in datasets])


def to_era5_layout(dataset):
    return dataset.assign_coords(lon=(dataset.lon + 180) % 360 - 180).sortby("lon").rename(ERA5_NAMES)


@pytest.mark.slow
@pytest.mark.parametrize(
    "make_datasets",
    [
        lambda winds: [winds.rename(NCEP_NAMES)[["uwnd"]], winds.rename(NCEP_NAMES)[["vwnd"]]],
        lambda winds: [to_era5_layout(winds)],
        lambda winds: [
            to_era5_layout(winds.isel(time=slice(4))),
            to_era5_layout(winds.isel(time=slice(4, 8))),
        ],
        lambda winds: [winds.sel(level=300).transpose("lon", "time", "lat")],
    ],
    ids=["NCEP by component", "ERA5 from -180", "split in time", "one level"],
)
def test_winds_are_interpolated_at_fixes_and_nan_outside_coverage(make_datasets):
    sampled = sample_winds(*make_datasets(make_wind_dataset()))
    np.testing.assert_allclose(sampled["u_ms"], [12.3 + 14.17, 31 + 18.4, np.nan])
    np.testing.assert_allclose(sampled["v_ms"], [1, 7, np.nan])


@pytest.mark.parametrize(
    ("start", "frequency", "expected_steps"), [("1997-07-31", "D", [1, 2]), ("1997-06-01", "MS", [2, 2])]
)
def test_daily_and_monthly_means_cover_their_period(start, frequency, expected_steps):
    np.testing.assert_allclose(
        sample_winds(make_wind_dataset(start, frequency=frequency))["v_ms"], [*expected_steps, np.nan]
    )


@pytest.mark.parametrize("step", [[1], 1], ids=["length-one dimension", "scalar coordinate"])
def test_single_step_era5_file_is_supported(step):
    sampled = sample_winds(to_era5_layout(make_wind_dataset().isel(time=step)))
    np.testing.assert_allclose(sampled[["u_ms", "v_ms"]], [[12.3 + 14.17, 1], [np.nan] * 2, [np.nan] * 2])


def test_single_era5_monthly_mean_covers_its_month():
    month = to_era5_layout(make_wind_dataset(step_count=1))
    for component in month.values():
        component.attrs["GRIB_stepType"] = "avgua"
    np.testing.assert_allclose(sample_winds(month)["v_ms"], [0, 0, np.nan])


def test_grib_conversion_with_two_time_coordinates_is_supported():
    grib = make_wind_dataset().rename(level="isobaricInhPa")
    np.testing.assert_allclose(sample_winds(grib.assign_coords(valid_time=grib.time))["v_ms"], [1, 7, np.nan])


def test_longitude_gap_is_not_interpolated():
    region = make_wind_dataset().sel(lon=[0, 10, 20, 340, 350])
    with pytest.raises(InputError, match="at no storm's position"):
        sample_winds(to_era5_layout(region))


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda winds: winds.sel(level=[500]), "no 300 hPa level"),
        (lambda winds: winds.sel(level=500, drop=True), "no level coordinate"),
        (lambda winds: winds.assign_coords(time=np.arange(8)), "not dates"),
        (lambda winds: winds.isel(time=[1, 0, 2]), "out of order"),
        (lambda winds: winds.rename(u="air", v="rhum"), "no wind"),
        (lambda winds: winds.expand_dims(number=2), "grid of only time"),
        (lambda winds: winds[["u"]], "missing component"),
    ],
)
def test_invalid_dataset_error_names_cause(corrupt, message):
    with pytest.raises(InputError, match=message):
        sample_winds(corrupt(make_wind_dataset()))


def test_non_netcdf_error_names_file():
    with pytest.raises(InputError, match=r"notes\.nc cannot be used"):
        assign_reanalysis_winds(FIXES, [("notes.nc", b"not netCDF at all")])


@pytest.mark.slow
def test_episodes_without_wind_coverage_are_excluded(archive, cli_error, tmp_path):
    monthly = make_wind_dataset("1997-01-01", 24, "MS")
    usable = filter_by_wind_coverage(
        list_episode_groups(archive), sample_winds(monthly, fixes=compute_fix_features(archive))
    )
    assert [group.label for group in usable] == ["El Niño 1997-98"]
    monthly.to_netcdf(tmp_path / "winds.nc")
    assert "do not cover El Niño 1982-83" in cli_error("verify", "enso", "--winds", tmp_path / "winds.nc")
