"""Print the constants of `core/track_forecast/cone.py`. Needs the records `forecasts` and `cma`.

python -m assets.recipes.cone_constants

The rate needs a fit to the seasons before 2012, which takes a minute or two.
"""

import numpy as np
from scipy.optimize import minimize_scalar

from core.geo import compute_offset_km
from core.io.archives import load_archive
from core.track_forecast import cone
from core.track_forecast.cases import LEAD_H
from core.track_forecast.fitting import fit_track_model
from core.verify.official_tracks import compute_official_errors, fit_radius70_km, load_issued_storms
from core.verify.tracks import LAST_FITTED_SEASON, build_protocol_cases

FIRST_HELD_OUT_SEASON = 2012


def print_agency_radii() -> None:
    """Print the typical error radii of single-agency and consensus forecasts at each lead time."""
    errors = compute_official_errors(load_issued_storms())
    for name, consensus in (("AGENCY_RADIUS_KM", False), ("CONSENSUS_RADIUS_KM", True)):
        radii = [fit_radius70_km(errors[errors["lead_h"] == lead], consensus) for lead in cone.AGENCY_LEAD_H]
        print(name, "=", tuple(map(round, radii)))


def print_decorrelation_rate() -> None:
    """Print the rate that best fits the correlation of held-out track errors between lead times."""
    cma = load_archive("cma").tracks
    model = fit_track_model(tuple(t for t in cma + load_archive().tracks if t.season < FIRST_HELD_OUT_SEASON))
    held_out = [
        t.select_synoptic_fixes() for t in cma if FIRST_HELD_OUT_SEASON <= t.season <= LAST_FITTED_SEASON
    ]
    cases = build_protocol_cases([track for track in held_out if len(track) > 1])
    prediction = model.predict(cases)
    is_tropical_throughout = cases.is_tropical.all(axis=1)
    offsets = compute_offset_km(prediction.lat, prediction.lon, cases.future_lat, cases.future_lon)
    measured_correlation = np.corrcoef(
        np.concatenate([(axis / prediction.radius70_km)[is_tropical_throughout] for axis in offsets]).T
    )
    solution = minimize_scalar(
        lambda rate: (
            (cone.compute_error_correlation(LEAD_H.astype(float), rate) - measured_correlation) ** 2
        ).sum(),
        bounds=(0.1, 10),
    )
    print(f"DECORRELATION_RATE = {solution.x:.1f}")


if __name__ == "__main__":
    print_agency_radii()
    print_decorrelation_rate()
