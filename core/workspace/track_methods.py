"""Dispatch a track forecast by the name of its method: the LSTM, a baseline, or training on analogs."""

from collections.abc import Callable

from ..errors import InputError
from ..published.track_lstm.runs import MAX_SEED_COUNT, TrainingPlan, average_predictions, run_experiment
from ..track_forecast.baselines import (
    ANALOG_MEAN_COUNT,
    predict_analog_mean,
    predict_cliper,
    predict_persistence,
)
from ..track_forecast.cases import LEAD_H, ForecastCases, Prediction, build_latest_case
from ..track_forecast.forecast import TrackForecast, build_track_forecast
from ..track_forecast.model import TrackModel, load_bundled_model
from .scenario import Scenario

# The methods that need no archive, and so can hindcast a whole file at once.
PRETRAINED_METHODS: dict[str, Callable[[TrackModel, ForecastCases], Prediction]] = {
    "default": TrackModel.predict,
    "persistence": lambda _, cases: predict_persistence(cases),
    "cliper": lambda model, cases: predict_cliper(cases, model.cliper),
}
TRACK_METHODS = (*PRETRAINED_METHODS, "analog_mean", "paper")
PAPER_ANALOG_COUNT, PAPER_STEP_COUNT = 100, 4


def forecast_track_by_method(
    method: str, scenario: Scenario, analog_count: int | None = None, seed: int = 0
) -> TrackForecast:
    """Forecast the track of `scenario` with `method`, one of `TRACK_METHODS`.

    `analog_count` is the number of analogs to learn from. If it is set, "default" is the bundled LSTM
    fine-tuned on them. `seed` seeds the training.
    """
    history = scenario.history
    if method in PRETRAINED_METHODS and analog_count is None:
        prediction = PRETRAINED_METHODS[method](
            load_bundled_model(history.season), build_latest_case(history)
        )
    elif method == "analog_mean":
        prediction = _predict_analog_mean(
            scenario, ANALOG_MEAN_COUNT if analog_count is None else analog_count
        )
    else:
        prediction = _train_and_predict(
            scenario, method, PAPER_ANALOG_COUNT if analog_count is None else analog_count, seed
        )
    return build_track_forecast(history, prediction, method)


def _predict_analog_mean(scenario: Scenario, analog_count: int) -> Prediction:
    analogs = scenario.but(analog_count=analog_count, analog_method="default").analogs().analogs
    if not analogs:
        raise InputError(
            "{archive} has no storm from another time. Choose another archive.",
            archive=scenario.archive.credit,
        )
    return predict_analog_mean(
        build_latest_case(scenario.history), [[analog.following_segment for analog in analogs]]
    )


def _train_and_predict(scenario: Scenario, method: str, analog_count: int, seed: int) -> Prediction:
    from ..published.track_lstm.experiments import prepare_experiment  # numba is slow to import.

    if method == "paper":
        plan = TrainingPlan("paper", (analog_count,), PAPER_STEP_COUNT, 1, seed)
    else:
        plan = TrainingPlan("default", (analog_count,), len(LEAD_H), MAX_SEED_COUNT, seed)
    return average_predictions(
        run_experiment(prepare_experiment(scenario.history, None, scenario.archive, plan)), analog_count
    )
