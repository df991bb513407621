"""Cross-validation folds by season, so that no storm is predicted by a bundled model trained on it."""

FOLD_COUNT = 5
FULL_FIT_INDEX = FOLD_COUNT


def get_season_fold(season: int) -> int:
    """Return the index, 0 to 4, of the fit that holds out `season`."""
    return season % FOLD_COUNT


def select_fit_index(season: int, last_fitted_season: int) -> int:
    """Return the index of the fit that holds out `season`, or `FULL_FIT_INDEX` after `last_fitted_season`."""
    return FULL_FIT_INDEX if season > last_fitted_season else get_season_fold(season)
