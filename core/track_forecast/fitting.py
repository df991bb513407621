"""Fitting of a track model to best tracks: the networks, the cone's calibration and CLIPER."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Floats, get_year
from ..errors import InputError
from ..folds import get_season_fold
from ..tracks.archive import EXCLUSION_MARGIN
from ..tracks.track import Track
from .baselines import fit_cliper
from .cases import LEAD_H, ForecastCases, build_cases
from .cone import COVERAGE
from .model import TrackModel, require_pytorch

DEFAULT_EPOCHS = 20
NETWORK_COUNT = 3
CALIBRATION_SEASONS = 10
MIN_CALIBRATION_CASES = 20


def exclude_fold(tracks: Sequence[Track], fold: int) -> list[Track]:
    """Drop the seasons of `fold`, and storms near New Year that another agency might assign to them."""

    def get_folds(track: Track) -> set[int]:
        return {
            get_season_fold(get_year(time))
            for time in (track.time[0] - EXCLUSION_MARGIN, track.time[-1] + EXCLUSION_MARGIN)
        }

    return [track for track in tracks if fold not in get_folds(track)]


def fit_track_model(tracks: Sequence[Track], epochs: int = DEFAULT_EPOCHS, seed: int = 0) -> TrackModel:
    """Train `NETWORK_COUNT` networks and CLIPER on the six-hourly fixes of `tracks`.

    The radii are calibrated on the last `CALIBRATION_SEASONS`, with an extra network trained without them.
    Raises `InputError` if PyTorch is missing, `epochs` is below 1, or there are too few seasons or
    calibration cases.
    """
    require_pytorch()
    from .training import train_network

    if epochs < 1:
        raise InputError("The number of epochs must be at least 1, not {epochs}.", epochs=epochs)
    tracks = [fixes for track in tracks if len(fixes := track.get_history().select_synoptic_fixes()) > 1]
    seasons = np.array([track.season for track in tracks])
    if len(set(seasons)) <= CALIBRATION_SEASONS:
        raise InputError(
            "Fitting needs 6-hourly tracks from more than {count} seasons.", count=CALIBRATION_SEASONS
        )
    cases = build_cases(tracks)
    is_calibration = seasons[cases.storm_index] >= np.unique(seasons)[-CALIBRATION_SEASONS]
    if cases.is_tropical[is_calibration, -1].sum() < MIN_CALIBRATION_CASES:
        raise InputError("Too few recent storms last five days with winds or grades. Add another archive.")

    calibration_weights = train_network(cases.take(~is_calibration), epochs, seed + NETWORK_COUNT)
    model = TrackModel((calibration_weights,), np.ones(len(LEAD_H)), fit_cliper(cases), int(seasons.max()))
    return replace(
        model,
        members=tuple(train_network(cases, epochs, seed + member) for member in range(NETWORK_COUNT)),
        radius_factor=_fit_radius_factor(model, cases.take(is_calibration)),
    )


def _fit_radius_factor(model: TrackModel, held_out: ForecastCases) -> Floats:
    """Return the factor at each lead that makes the radii cover 70% of the `held_out` errors."""
    prediction = model.predict(held_out)
    ratio = held_out.compute_error_km(prediction) / prediction.radius70_km
    return np.asarray(np.nanquantile(np.where(held_out.is_tropical, ratio, np.nan), COVERAGE, axis=0))
