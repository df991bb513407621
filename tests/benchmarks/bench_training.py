"""Training on 50 to 750 analogs of Neoguri, compared with a plain PyTorch loop of the four-step recipe."""

import time

import torch

from core.published.track_lstm.comparison import RunComparison
from core.published.track_lstm.experiments import predict_baselines
from core.published.track_lstm.recipe import (
    ANALOG_COUNTS,
    PUBLISHED_EPOCHS,
    PUBLISHED_HYPERPARAMETERS,
    TRAINING_FRACTION,
    build_training_pairs,
)
from core.published.track_lstm.runs import TrainingPlan, run_experiment
from core.published.track_lstm.study import load_published_study
from tests.published.track_lstm.torch_reference import ReferenceLstm


def time_call(function, *arguments) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def run_comparison(study, plan):
    """Run every step of the page: the search, the training, the baselines and the scores."""
    experiment = study.prepare_experiment(plan)
    baselines = predict_baselines([study.storm], experiment.cases, study.archive, experiment.model)
    return RunComparison(experiment, baselines, run_experiment(experiment)).evaluate_count_effect()


def train_reference_lstm(analogs):
    for count in ANALOG_COUNTS:
        states, positions = (
            torch.tensor(array, dtype=torch.float32) for array in build_training_pairs(analogs[:count], 4)
        )
        training_count = int(TRAINING_FRACTION * len(states))
        low, high = states[:training_count].aminmax(dim=0)
        inputs, targets = (states - low) / (high - low), ((positions - low[:2]) / (high - low)[:2]).flatten(1)
        network = ReferenceLstm(4, PUBLISHED_HYPERPARAMETERS)
        for _ in range(PUBLISHED_EPOCHS):
            network.train()
            for rows in torch.randperm(training_count).split(PUBLISHED_HYPERPARAMETERS.batch):
                network.train_step(inputs[rows], targets[rows])
            with torch.no_grad():
                network.eval().compute_loss(inputs[training_count:], targets[training_count:])


def run_benchmarks():
    study, published_plan = load_published_study(), TrainingPlan("paper", seed_count=1)
    # Loads PyTorch for both sides, and sets it to one thread. Compiling the recipe's steps is timed.
    run_comparison(study, TrainingPlan(counts=(5,), seed_count=1))
    baseline_s = time_call(train_reference_lstm, study.prepare_experiment(published_plan).analogs)
    baseline = "a plain PyTorch loop of the paper's recipe, one seed"
    yield (
        "Tune and compare five analog counts, three seeds",
        baseline,
        time_call(run_comparison, study, TrainingPlan()),
        baseline_s,
    )
    yield (
        "The paper's recipe on five analog counts, one seed",
        baseline,
        time_call(run_comparison, study, published_plan),
        baseline_s,
    )
