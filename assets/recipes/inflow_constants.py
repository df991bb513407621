"""Print the fitted constants of `core/tracks/intensity.py` and `core/inflow/parameters.py`.

python -m assets.recipes.inflow_constants

The ratio of the mountain gauges needs the `shihmen` records.
"""

import numpy as np
import pandas as pd
from msgspec.structs import replace

from core.geo import compute_distance_km
from core.inflow.rain.totals import NORMAL_P90
from core.io.gauges.site_records import load_records
from core.paths import get_data_directory
from core.records.passages import build_passage
from core.reservoir.reservoir import load_bundled_reservoir
from core.tracks.embedded import load_embedded_archive
from core.tracks.intensity import AMBIENT_HPA, REFERENCE_DEFICIT_HPA
from core.tracks.table import build_fix_table

MAX_DISTANCE_KM = 800  # from the catchment
SIZE_LAG_H = 48
FIX_STEP_H = 6
MIN_DEFICIT_HPA = 4  # as in `estimate_size_km`
MIN_STORM_RAIN_MM = 200  # at the wettest gauge


def fit_size_constants() -> dict[str, float]:
    """Regress the log gale radius near Shihmen on log depth, and on its value `SIZE_LAG_H` earlier."""
    site, fixes = load_bundled_reservoir().model.site, build_fix_table(load_embedded_archive().tracks)
    fixes["log_size"] = np.log(fixes["gale_radius_km"])
    fixes["earlier_log_size"] = fixes.groupby("storm_id")["log_size"].shift(SIZE_LAG_H // FIX_STEP_H)
    fixes["log_depth"] = np.log(
        (AMBIENT_HPA - fixes["pressure_hpa"]).clip(MIN_DEFICIT_HPA) / REFERENCE_DEFICIT_HPA
    )
    nearby_fixes = fixes[
        compute_distance_km(fixes["lat"], fixes["lon"], site.lat, site.lon) < MAX_DISTANCE_KM
    ]
    log_depth, log_size = nearby_fixes[["log_depth", "log_size"]].dropna().to_numpy().T
    exponent, log_typical_km = np.polyfit(log_depth, log_size, 1)
    earlier, later = nearby_fixes[["earlier_log_size", "log_size"]].dropna().to_numpy().T
    persistence, intercept = np.polyfit(earlier, later, 1)
    return {
        "REFERENCE_SIZE_KM": np.exp(log_typical_km),
        "SIZE_EXPONENT": exponent,
        "UNKNOWN_SIZE_LOG_SD": (log_size - log_typical_km - exponent * log_depth).std(),
        "SIZE_RELAXATION_H": -SIZE_LAG_H / np.log(persistence),
        "CLIMATOLOGICAL_SIZE_KM": np.exp(intercept / (1 - persistence)),
    }


def fit_mountain_constants() -> dict[str, float]:
    """Fit the ratio of the catchment mean to the wettest of seven gauges, in wet typhoons' 96 h totals."""
    model = load_bundled_reservoir().model
    (source,) = (source for source in model.site.gauges if "rain_weights" in source.read)
    weights = source.read["rain_weights"]
    tracks = [record.track for record in model.recorded.values() if record.closest_km < MAX_DISTANCE_KM]

    def compute_totals_mm(gauge_weights: list[float]) -> list[float]:
        site = replace(model.site, gauges=(replace(source, read={"rain_weights": gauge_weights}),))
        records = load_records(site, [get_data_directory()])
        return [build_passage(track, site, records).rain_total_mm for track in tracks]

    mean_mm = pd.Series(compute_totals_mm(weights))
    wettest_mm = pd.DataFrame(
        [compute_totals_mm(single_gauge_weights) for single_gauge_weights in np.eye(len(weights)).tolist()]
    ).max()
    ratios = (mean_mm / wettest_mm)[wettest_mm >= MIN_STORM_RAIN_MM].dropna()
    return {
        "storms": len(ratios),
        "MOUNTAIN_GAUGE_RATIO": ratios.median(),
        "MOUNTAIN_GAUGE_RATIO_LOG_SD": np.log(ratios.quantile(0.9) / ratios.quantile(0.1)) / (2 * NORMAL_P90),
    }


if __name__ == "__main__":
    for name, value in (fit_size_constants() | fit_mountain_constants()).items():
        print(f"{name} = {value:.3g}")
