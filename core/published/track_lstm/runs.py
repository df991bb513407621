"""Training runs of an experiment on one storm: a network for each analog count and seed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from ...arrays import Floats
from ...errors import InputError
from ...language import Message
from ...track_forecast.cases import LEAD_H, ForecastCases, Prediction, build_cases
from ...track_forecast.model import TrackModel
from ...tracks.track import Track
from .recipe import ANALOG_COUNTS

MIN_TRAINING_ANALOGS, MAX_TRAINING_ANALOGS = 5, 1000
MAX_COMPARED_COUNTS, MAX_SEED_COUNT = 8, 3
MAX_TRAINING_SEED = 2**31


@dataclass(frozen=True)
class TrainingPlan:
    """The runs to train, for `steps` leads of 6 h and each of the analog `counts`.

    `method` "default" fine-tunes the bundled network, and "paper" trains the paper's from scratch. There are
    `seed_count` consecutive seeds from `seed`. With "default", each starts from a different network of the
    model.
    """

    method: Literal["default", "paper"] = "default"
    counts: tuple[int, ...] = ANALOG_COUNTS
    steps: int = 4
    seed_count: int = MAX_SEED_COUNT
    seed: int = 0

    def __post_init__(self) -> None:
        _check_range(Message("The number of counts to compare"), len(self.counts), 1, MAX_COMPARED_COUNTS)
        for count in self.counts:
            _check_range(Message("The number of analogs"), count, MIN_TRAINING_ANALOGS, MAX_TRAINING_ANALOGS)
        _check_range(Message("The number of steps"), self.steps, 1, len(LEAD_H))
        _check_range(Message("The number of seeds"), self.seed_count, 1, MAX_SEED_COUNT)
        _check_range(Message("The seed"), self.seed, 0, MAX_TRAINING_SEED)

    @property
    def horizon_h(self) -> int:
        """The last lead time."""
        return int(LEAD_H[self.steps - 1])

    @property
    def seed_range(self) -> range:
        """The seeds to train with."""
        return range(self.seed, self.seed + self.seed_count)

    @property
    def jobs(self) -> list[tuple[int, int]]:
        """Each (count, seed), ordered by seed so that an interrupted experiment still compares all counts."""
        return [(count, seed) for seed in self.seed_range for count in self.counts]

    def get_method_code(self, count: int) -> str:
        """Return the code of `count` in score tables, such as `paper_100`."""
        return f"{self.method}_{count}"


@dataclass(frozen=True, eq=False)
class Experiment:
    """The inputs of the training runs for one storm.

    `cases` are issued at the issue time and later, for scoring; `states` is the paper's input for each.
    `analogs` are selected at the issue time, nearest first, and each starts at its matched segment.
    """

    plan: TrainingPlan
    history: Track
    cases: ForecastCases
    states: Floats
    analogs: tuple[Track, ...]
    model: TrackModel
    credit: str

    @cached_property
    def analog_cases(self) -> ForecastCases:
        """The cases at every fix of `analogs`, for fine-tuning."""
        return build_cases(self.analogs)


@dataclass(frozen=True, eq=False)
class TrainingRun:
    """One network's run. `losses` is (training, held-out) per epoch; `prediction` is set at the end."""

    count: int
    seed: int
    losses: tuple[tuple[float, float], ...] = ()
    prediction: Prediction | None = None


def iter_training(experiment: Experiment) -> Iterator[tuple[TrainingRun, ...]]:
    """Train each job of `experiment`, yielding all runs so far after every epoch."""
    finished_runs: tuple[TrainingRun, ...] = ()
    iter_run = _iter_paper_run if experiment.plan.method == "paper" else _iter_tuning_run
    for count, seed in experiment.plan.jobs:
        for run in iter_run(experiment, TrainingRun(count, seed)):
            yield (*finished_runs, run)
        finished_runs = (*finished_runs, run)


def iter_training_batch(experiments: Sequence[Experiment]) -> Iterator[tuple[tuple[TrainingRun, ...], ...]]:
    """Train `experiments` in turn, yielding the runs of all of them after every epoch."""
    runs: list[tuple[TrainingRun, ...]] = [()] * len(experiments)
    for index, experiment in enumerate(experiments):
        for current_runs in iter_training(experiment):
            runs[index] = current_runs
            yield tuple(runs)


def run_experiment(experiment: Experiment) -> tuple[TrainingRun, ...]:
    """Train `experiment` to completion and return its runs."""
    *_, runs = iter_training(experiment)
    return runs


def average_predictions(runs: Sequence[TrainingRun], count: int) -> Prediction:
    """Average the predictions of the finished `runs` with `count` analogs over their seeds."""
    return Prediction.mean([run.prediction for run in runs if run.count == count and run.prediction])


def _iter_paper_run(experiment: Experiment, run: TrainingRun) -> Iterator[TrainingRun]:
    from .network import RecipeTrainer  # Imports numba.

    trainer = RecipeTrainer(experiment.analogs[: run.count], experiment.plan.steps, run.seed)
    for losses in trainer.train_epochs():
        run = replace(run, losses=(*run.losses, losses))
        yield run
    yield replace(run, prediction=trainer.predict(experiment.states))


def _iter_tuning_run(experiment: Experiment, run: TrainingRun) -> Iterator[TrainingRun]:
    from ...track_forecast.tuning import FineTuner  # Imports PyTorch.

    model = experiment.model.select_member(run.seed)
    analogs, steps = experiment.analog_cases, experiment.plan.steps
    tuner = FineTuner(model.members[0], analogs.take(analogs.storm_index < run.count), steps, run.seed)
    for losses in tuner.train_rounds():
        run = replace(run, losses=(*run.losses, losses))
        yield run
    prediction = replace(model, members=(tuner.export_weights(),)).predict(experiment.cases)
    yield replace(run, prediction=prediction.truncate_leads(steps))


def _check_range(name: Message, value: int, minimum: int, maximum: int) -> None:
    if not minimum <= value <= maximum:
        raise InputError(
            "{name} must be from {minimum} to {maximum:,}, not {value:,}.",
            name=name,
            minimum=minimum,
            maximum=maximum,
            value=value,
        )
