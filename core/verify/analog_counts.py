"""The effect of the analog count on track error, over many storms.

As in the paper, each storm's analogs are selected at its 11th fix, and it is forecast from that and every
later fix. The default network is fine-tuned for every test storm; the paper's slower recipe is trained for a
seeded sample of them.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..published.track_lstm.comparison import compute_anova_p_value
from ..published.track_lstm.experiments import predict_baselines, prepare_experiment
from ..published.track_lstm.runs import Experiment, TrainingPlan, average_predictions, run_experiment
from ..published.track_lstm.study import (
    HISTORY_FIX_COUNT,
    REPORTED_METRICS,
    TrackStudy,
    build_study_table,
    get_case_code,
)
from ..track_forecast.cases import LEAD_H, build_cases
from ..track_forecast.model import TrackModel
from ..tracks.archive import Archive
from ..tracks.track import Track
from .parallel import map_parallel
from .score_rows import Score, bootstrap_mean_rows
from .tracks import TrainTestSplit, compute_scored_error_km

DEFAULT_SAMPLE_SIZE = 30
_STEP_COUNT = 4  # of 6 h
SCORED_LEAD_INDICES = (0, _STEP_COUNT - 1)


def select_long_storms(test_tracks: Sequence[Track]) -> list[Track]:
    """Return the `test_tracks` with a scored 24 h forecast from the 11th fix or later."""
    return [
        track
        for track in test_tracks
        if build_cases([track]).is_tropical[HISTORY_FIX_COUNT - 2 :, _STEP_COUNT - 1].any()
    ]


def score_analog_counts(
    split: TrainTestSplit, model: TrackModel, counts: tuple[int, ...], sample_size: int
) -> Iterator[Score]:
    """Yield the cases `tuned_6h` and `tuned_24h` for all storms, and `sample_6h` and `sample_24h`."""
    storms = select_long_storms(split.test_tracks)
    sample = np.sort(np.random.default_rng(0).permutation(len(storms))[:sample_size])
    cases = build_cases(storms, [np.arange(HISTORY_FIX_COUNT - 1, len(track)) for track in storms])
    predictions = {"default": model.predict(cases)} | predict_baselines(storms, cases, split.training, model)
    errors = {
        method: compute_scored_error_km(cases, prediction.truncate_leads(_STEP_COUNT))
        for method, prediction in predictions.items()
    }
    tuned_plan = TrainingPlan("default", counts, _STEP_COUNT)
    errors |= _compute_plan_errors(tuned_plan, storms, split.training, model)
    yield from _iter_error_scores("tuned", errors, cases.storm_index)

    is_sampled = np.isin(cases.storm_index, sample)
    errors = {method: error[is_sampled] for method, error in errors.items()}
    paper_plan, sampled_storms = (
        TrainingPlan("paper", counts, _STEP_COUNT, seed_count=1),
        [storms[i] for i in sample],
    )
    errors |= _compute_plan_errors(paper_plan, sampled_storms, split.training, model)
    yield from _iter_error_scores("sample", errors, cases.storm_index[is_sampled])


def score_study(study: TrackStudy, counts: tuple[int, ...], seed_count: int) -> Iterator[Score]:
    """Yield the reproduction of the paper's tables, in cases such as `neoguri_4_step_24h`."""
    experiments = study.prepare_paper_experiments(seed_count, counts)
    runs = list(map_parallel(run_experiment, [(experiment,) for experiment in experiments]))
    for row in build_study_table(study.build_comparisons(experiments, runs)).to_dict("records"):
        case = get_case_code(row["steps"], row["lead_h"])
        yield from ((row["method"], case, metric, row[metric]) for metric in REPORTED_METRICS)


def _compute_plan_errors(
    plan: TrainingPlan, storms: Sequence[Track], training: Archive, model: TrackModel
) -> dict[str, Floats]:
    """Train by `plan` for each of `storms`, and return the errors (cases, leads) by "METHOD_COUNT"."""
    experiments = (
        (prepare_experiment(storm, storm.time[HISTORY_FIX_COUNT - 1], training, plan, model),)
        for storm in storms
    )
    by_storm = list(map_parallel(_compute_errors_by_count, experiments))
    return {
        f"{plan.method}_{count}": np.concatenate([errors[count] for errors in by_storm])
        for count in plan.counts
    }


def _compute_errors_by_count(experiment: Experiment) -> dict[int, Floats]:
    runs = run_experiment(experiment)
    return {
        count: compute_scored_error_km(experiment.cases, average_predictions(runs, count))
        for count in experiment.plan.counts
    }


def _iter_error_scores(prefix: str, errors: Mapping[str, Floats], storm_index: Ints) -> Iterator[Score]:
    for lead in SCORED_LEAD_INDICES:
        case, default_error = f"{prefix}_{LEAD_H[lead]}h", errors["default"][:, lead]
        is_scored: Bools = np.isfinite(default_error)
        yield "default", case, "cases", float(is_scored.sum())
        yield "default", case, "storms", float(len(set(storm_index[is_scored])))
        for method, error in errors.items():
            yield from bootstrap_mean_rows(method, case, "mean_error_km", error[:, lead], storm_index)
            if method != "default":
                yield from bootstrap_mean_rows(
                    method, case, "behind_default_km", error[:, lead] - default_error, storm_index
                )
        for family in ("default", "paper"):
            by_count = [
                error[is_scored, lead] for method, error in errors.items() if method.startswith(f"{family}_")
            ]
            if len(by_count) > 1:
                by_storm = _average_by_storm(np.array(by_count), storm_index[is_scored])
                yield family, case, "p_counts_equal", compute_anova_p_value(by_storm)


def _average_by_storm(errors: Floats, storm_index: Ints) -> Floats:
    """Average `errors` (analog counts, cases) over each storm's cases, to (storms, analog counts)."""
    return np.array([errors[:, storm_index == index].mean(axis=1) for index in np.unique(storm_index)])
