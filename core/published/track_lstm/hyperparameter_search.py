"""Bayesian tuning of the paper's six hyperparameters, with Optuna."""

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np

from ...errors import InputError
from .recipe import PUBLISHED_EPOCHS, PUBLISHED_HYPERPARAMETERS, Hyperparameters
from .runs import Experiment

MAX_TRIALS = 200
SEARCH_TRAINING_FRACTION = 0.7
RANDOM_TRIALS = 6
# (minimum, maximum, log scale). The paper gives no ranges; these surround its values.
SEARCH_RANGES = {
    "batch": (16, 128, True),
    "units": (16, 96, True),
    "layers": (1, 3, False),
    "learning_rate": (3e-4, 3e-2, True),
    "dropout": (0.0, 0.5, False),
    "weight_decay": (1e-6, 1e-2, True),
}

SearchTrial = dict[str, float]


def search_hyperparameters(
    experiment: Experiment, trial_count: int, epochs: int = PUBLISHED_EPOCHS
) -> Iterator[tuple[SearchTrial, ...]]:
    """Run `trial_count` trials of the tree-structured Parzen estimator, yielding all results after each.

    The first trial uses the published values. The objective is `held_out_mse`. `error_km`, the error on the
    storm itself, is reported but never optimised.
    """
    import optuna

    from .network import RecipeTrainer

    if not 1 <= trial_count <= MAX_TRIALS:
        raise InputError(
            "The number of trials must be from 1 to {max_trials}, not {trials}.",
            max_trials=MAX_TRIALS,
            trials=trial_count,
        )
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    plan, results = experiment.plan, []
    study = optuna.create_study(
        sampler=optuna.samplers.TPESampler(seed=plan.seed, n_startup_trials=RANDOM_TRIALS)
    )
    study.enqueue_trial(asdict(PUBLISHED_HYPERPARAMETERS))
    for number in range(1, trial_count + 1):
        trial = study.ask()
        for name, (low, high, log) in SEARCH_RANGES.items():
            suggest = trial.suggest_int if isinstance(low, int) else trial.suggest_float
            suggest(name, low, high, log=log)  # type: ignore[arg-type]
        settings = Hyperparameters(**trial.params)
        trainer = RecipeTrainer(experiment.analogs, plan.steps, plan.seed, settings, SEARCH_TRAINING_FRACTION)
        *_, (_, held_out_mse) = trainer.train_epochs(epochs)
        study.tell(trial, held_out_mse)
        error_km = float(np.nanmean(experiment.cases.compute_error_km(trainer.predict(experiment.states))))
        results.append(
            {"trial": number, **asdict(settings), "held_out_mse": held_out_mse, "error_km": error_km}
        )
        yield tuple(results)
