"""Add each storm's gale radius to `assets/archive.parquet`, as a step function with a few values.

python -m assets.recipes.sizes DIRECTORY

DIRECTORY contains jma-radii-1977-2023.zip (JMA, through NII Digital Typhoon), and for later storms
cma-realtime-2015-2025.zip (CMA) and jtwc-bdecks-2016-2024.zip (JTWC).
"""

import json
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from core.arrays import Floats
from core.geo import compute_distance_km
from core.paths import ASSETS
from core.tracks.intensity import TO_JMA_SCALE

KM_PER_NAUTICAL_MILE = 1.852
MAX_FIX_MATCH_KM = 150
LAST_JMA_SEASON = 2023
# A new step starts when the log radius changes by more than a threshold, interpolated by distance from
# Taiwan. This concentrates the steps where the rain depends on them.
TAIWAN_CENTRE, STEP_DISTANCES_KM, STEP_LOG_THRESHOLDS = (23.7, 121), (500, 3000), (0.08, 0.5)
NEWEST_WEIGHT = 4
STEP_BUDGET = 8  # after this many steps, the largest threshold applies
NO_GALE = 0
CMA_UTC_OFFSET = pd.Timedelta(hours=8)
COLUMNS = ["time", "lat", "lon", "radius_km"]


def _read_zip_members(file: Path) -> Iterator[str]:
    with zipfile.ZipFile(file) as files:
        yield from (files.read(name).decode("utf-8-sig") for name in files.namelist())


def read_jma_radii(directory: Path) -> pd.DataFrame:
    """Read JMA's radii in km: the mean of the longest and shortest radius of 30 kt winds."""
    lines = (
        line.split(",")
        for text in _read_zip_members(directory / "jma-radii-1977-2023.zip")
        for line in text.splitlines()[1:]
    )
    rows = [
        (
            pd.Timestamp(*map(int, row[:4])),
            float(row[4]),
            float(row[5]),
            np.mean([float(row[12]), float(row[13])]),
        )
        for row in lines
        if row[12:] and row[12].isdigit() and row[13].isdigit()
    ]
    return pd.DataFrame(rows, columns=COLUMNS).eval(f"radius_km = radius_km * {KM_PER_NAUTICAL_MILE}")


def read_cma_radii(directory: Path) -> pd.DataFrame:
    """Read CMA's gale radii in km: the mean of the four quadrants."""
    points = (
        point
        for text in _read_zip_members(directory / "cma-realtime-2015-2025.zip")
        for point in json.loads(text)[0]["points"]
    )
    rows = [
        (
            pd.Timestamp(point["time"]) - CMA_UTC_OFFSET,
            point["lat"],
            point["lng"],
            np.mean([km or 0 for km in quadrants.values()]),
        )
        for point in points
        if (quadrants := point.get("radius7_quad"))
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def read_jtwc_radii(directory: Path) -> pd.DataFrame:
    """Read JTWC's radii in km: the mean of the four quadrants of 34 kt winds."""
    contents = _read_zip_members(directory / "jtwc-bdecks-2016-2024.zip")
    lines = (line.replace(" ", "").split(",") for text in contents for line in text.splitlines())
    rows = [
        (
            pd.to_datetime(row[2], format="%Y%m%d%H"),
            int(row[6][:-1]) / 10,
            int(row[7][:-1]) / 10,
            np.mean([int(miles) for miles in row[13:17]]),
        )
        for row in lines
        if row[11:12] == ["34"] and row[7].endswith("E")
    ]
    return pd.DataFrame(rows, columns=COLUMNS).eval(f"radius_km = radius_km * {KM_PER_NAUTICAL_MILE}")


def match_radii_to_fixes(fixes: pd.DataFrame, radii: pd.DataFrame) -> pd.Series:
    """Return the agency's radius at each of `fixes`, matched by time and position; NaN without a match."""
    pairs = fixes.reset_index().merge(radii[radii["radius_km"] > 0], on="time", suffixes=("", "_agency"))
    pairs = pairs[
        compute_distance_km(pairs.lat, pairs.lon, pairs.lat_agency, pairs.lon_agency) < MAX_FIX_MATCH_KM
    ]
    return pairs.groupby("index")["radius_km"].first().reindex(fixes.index)


def compress_radii(radius_km: Floats, taiwan_distance_km: Floats) -> Floats:
    """Compress one storm's `radius_km` to steps: a value at the fix where each starts, and NaN elsewhere.

    A value is the geometric mean of the current radius, with weight `NEWEST_WEIGHT`, and the previous one.
    The compression is causal: later fixes affect neither a step's value nor its position.
    """
    steps_km, last_km = np.full(len(radius_km), np.nan), NO_GALE
    for index, current_km in enumerate(radius_km):
        previous_km = radius_km[index - 1] if index else np.nan
        is_over_budget = (steps_km > 0).sum() >= STEP_BUDGET
        threshold = (
            STEP_LOG_THRESHOLDS[-1]
            if is_over_budget
            else np.interp(taiwan_distance_km[index], STEP_DISTANCES_KM, STEP_LOG_THRESHOLDS)
        )
        if np.isnan(current_km):
            if last_km and np.isnan(previous_km):
                steps_km[index] = last_km = NO_GALE
        elif not last_km or abs(np.log(current_km / last_km)) > threshold:
            smooth_km = np.exp(np.nanmean(np.log([previous_km, *[current_km] * NEWEST_WEIGHT])))
            steps_km[index] = last_km = round(smooth_km, -1)
    return steps_km


def add_sizes(fixes: pd.DataFrame, directory: Path) -> pd.DataFrame:
    """Return `fixes` with the column `size_from_here_km`, from JMA's radii.

    After `LAST_JMA_SEASON`, it uses the geometric mean of CMA's and JTWC's radii, converted to JMA's scale.
    """
    radii_by_agency = {"CMA": read_cma_radii(directory), "JTWC": read_jtwc_radii(directory)}
    log_radii = pd.DataFrame(
        {
            name: np.log(match_radii_to_fixes(fixes, radii) * TO_JMA_SCALE[name])
            for name, radii in radii_by_agency.items()
        }
    )
    radius_km = match_radii_to_fixes(fixes, read_jma_radii(directory))
    radius_km = radius_km.mask(fixes["time"].dt.year > LAST_JMA_SEASON, np.exp(log_radii.mean(axis=1)))
    taiwan_distance_km = compute_distance_km(fixes["lat"], fixes["lon"], *TAIWAN_CENTRE)
    steps_km = radius_km.groupby(fixes["storm_id"]).transform(
        lambda storm: compress_radii(storm.to_numpy(), taiwan_distance_km[storm.index])
    )
    return fixes.assign(size_from_here_km=steps_km)


if __name__ == "__main__":
    archive = add_sizes(pd.read_parquet(ASSETS / "archive.parquet"), Path(sys.argv[1]))
    archive.to_parquet(ASSETS / "archive.parquet", index=False, compression="zstd")
