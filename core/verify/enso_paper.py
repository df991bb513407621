"""Scores of the ENSO paper's two classifiers: its Tables 1 and 2, and the default classifier's cases."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Bools, Floats
from ..enso.episodes import ONI
from ..enso.groups import (
    PARTS_PER_EPISODE,
    StormGroup,
    is_warm,
    list_episode_groups,
    list_published_groups,
    split_into_parts,
)
from ..published.enso_triplots.features import FEATURE_RANGES, build_point_sets
from ..published.enso_triplots.isomap import compute_isomap
from ..published.enso_triplots.markov import PUBLISHED_ALPHA, compute_markov_distances, compute_motion_changes
from ..published.enso_triplots.triplot import count_boxes
from ..published.enso_triplots.validation import (
    MARKOV_NEIGHBOURS,
    TRIPLOT_NEIGHBOURS,
    compute_leave_pair_out_errors,
    compute_majority_error,
    compute_nested_errors,
    compute_protocol_errors,
)
from ..tracks.archive import Archive
from .enso import DEFAULT_PERMUTATION_COUNT, compute_permutation_p_values, compute_standard_error
from .parallel import map_parallel
from .score_rows import Score

# Training and test errors reported by Tseng, Pao and Faloutsos (2010): Table 1 by k, and Table 2 by α.
REPORTED_ERRORS_BY_NEIGHBOURS = {
    5: (0.27, 0.33), 6: (0.03, 0.27), 7: (0.12, 0.36), 8: (0.03, 0.29), 9: (0.02, 0.32), 10: (0.03, 0.33),
}  # fmt: skip
REPORTED_ERRORS_BY_ALPHA = {
    0.0: (0.17, 0.28), 0.1: (0.05, 0.25), 0.2: (0.14, 0.25), 0.3: (0.06, 0.22), 0.4: (0.16, 0.29),
    0.5: (0.17, 0.29), 0.6: (0.15, 0.28), 0.7: (0.04, 0.20), 0.8: (0.03, 0.18), 0.9: (0.04, 0.20),
    1.0: (0.05, 0.25),
}  # fmt: skip
_PROTOCOLS = ("paper_ten_fold", "paper_episode_out")
# By distance: the prefix of its method codes, the reported errors, and the paper's best setting.
_TABLES: dict[str, tuple[str, Mapping[Any, tuple[float, float]], float]] = {
    "triplot": ("triplot_k", REPORTED_ERRORS_BY_NEIGHBOURS, TRIPLOT_NEIGHBOURS),
    "markov": ("markov_a", REPORTED_ERRORS_BY_ALPHA, PUBLISHED_ALPHA),
}


def score_paper_tables(
    archive: Archive,
    fixes: pd.DataFrame,
    permutation_count: int = DEFAULT_PERMUTATION_COUNT,
    enso_index: str = ONI,
) -> Iterator[Score]:
    """Yield the paper's tables, reported and recomputed, on its episodes.

    `fixes` is `compute_fix_features(archive)`. Each table's best reported setting gets a permutation test.
    """
    groups = list_published_groups(archive, enso_index)
    warm = is_warm(groups)
    for distance, isomaps in _compute_isomaps(split_into_parts(groups), fixes).items():
        prefix, reported, best_setting = _TABLES[distance]
        computed_errors = map_parallel(
            compute_protocol_errors, [(points, warm) for points in isomaps.values()]
        )
        for setting, errors in list(zip(isomaps, computed_errors, strict=True)):
            method, cases = f"{prefix}{setting}", ("paper_printed", *_PROTOCOLS)
            for case, (training, test) in zip(cases, (reported[setting], *errors), strict=True):
                yield method, case, "training_error", training
                yield method, case, "error", test
            if setting == best_setting:
                p_values = compute_permutation_p_values(
                    partial(_compute_test_errors, isomaps[best_setting]), warm, permutation_count
                )
                yield from (
                    (method, case, "p_value", p) for case, p in zip(_PROTOCOLS, p_values, strict=True)
                )
    for case in _PROTOCOLS:
        yield "majority", case, "error", compute_majority_error(warm)
        yield "majority", case, "cases", PARTS_PER_EPISODE * len(groups)


def score_tuned_methods(archive: Archive, fixes: pd.DataFrame, enso_index: str = ONI) -> Iterator[Score]:
    """Yield scores on the default classifier's cases, at the paper's best setting and with a tuned one.

    Like the default classifier's penalty, k or α is selected for each episode from the other episodes alone,
    among the values in the paper's tables.
    """
    groups = list_episode_groups(archive, enso_index)
    warm = is_warm(groups)
    for case, storm_groups in (("fifths", split_into_parts(groups)), ("episodes", groups)):
        for distance, isomaps in _compute_isomaps(storm_groups, fixes).items():
            prefix, _, best_setting = _TABLES[distance]
            # In a tie, the setting nearest to the paper's wins.
            settings = sorted(isomaps, key=lambda setting: round(abs(setting - best_setting), 9))
            by_setting = list(
                map_parallel(
                    compute_leave_pair_out_errors, [(isomaps[candidate], warm) for candidate in settings]
                )
            )
            errors, selected = compute_nested_errors(by_setting)
            yield f"{prefix}{best_setting}", case, "error", float(np.diag(by_setting[0]).mean())
            yield f"{distance}_tuned", case, "error", float(errors.mean())
            yield f"{distance}_tuned", case, "standard_error", compute_standard_error(errors)
            yield f"{distance}_tuned", case, "commonest_setting", settings[np.bincount(selected).argmax()]


def _compute_isomaps(
    storm_groups: Sequence[StormGroup], fixes: pd.DataFrame
) -> dict[str, dict[float, Floats]]:
    """Return Isomap coordinates (groups, dimensions) by distance and setting. No phase label is used."""
    triplot_distances = count_boxes(
        build_point_sets(storm_groups, fixes, list(FEATURE_RANGES))
    ).compute_distances()
    changes = [compute_motion_changes(group.tracks) for group in storm_groups]
    return {
        "triplot": {
            k: compute_isomap(triplot_distances, k).coordinates for k in REPORTED_ERRORS_BY_NEIGHBOURS
        },
        "markov": {
            alpha: compute_isomap(compute_markov_distances(changes, alpha), MARKOV_NEIGHBOURS).coordinates
            for alpha in REPORTED_ERRORS_BY_ALPHA
        },
    }


def _compute_test_errors(points: Floats, warm: Bools) -> Floats:
    return compute_protocol_errors(points, warm)[:, 1]
