from dataclasses import replace

import numpy as np
import pytest
from statsmodels.tsa.stattools import pacf

from core.errors import InputError
from core.published.track_lstm.comparison import score_by_lead
from core.published.track_lstm.hyperparameter_search import SEARCH_RANGES, search_hyperparameters
from core.published.track_lstm.kernels import compute_tanh
from core.published.track_lstm.network import LstmNetwork, RecipeTrainer
from core.published.track_lstm.recipe import PUBLISHED_HYPERPARAMETERS, build_training_pairs
from core.published.track_lstm.runs import TrainingPlan
from core.published.track_lstm.study import (
    compute_autocorrelations,
    load_bundled_study_table,
    load_published_study,
    load_reported_track_table,
)
from core.track_forecast.baselines import predict_persistence
from tests.track_forecast.synthetic_tracks import make_straight_track


@pytest.mark.slow
@pytest.mark.parametrize("layers", [1, 2, 3])
def test_training_steps_match_pytorch(layers):
    torch = pytest.importorskip("torch")
    from tests.published.track_lstm.torch_reference import ReferenceLstm

    settings, rng = replace(PUBLISHED_HYPERPARAMETERS, dropout=0, layers=layers), np.random.default_rng(0)
    network, reference, units = LstmNetwork(4, 8, settings, rng), ReferenceLstm(4, settings), settings.units
    with torch.no_grad():
        *lstm_matrices, linear = map(torch.tensor, network.matrices)
        # PyTorch's gate order is i, f, g, o; the network's is i, o, g.
        rows = torch.arange(4 * units).reshape(4, units)[[0, 3, 2]].flatten()
        for depth, matrix in enumerate(lstm_matrices):
            for name, values in (
                ("weight_ih", matrix[:, :-2]),
                ("bias_ih", matrix[:, -2]),
                ("bias_hh", matrix[:, -1]),
            ):
                getattr(reference.lstm, f"{name}_l{depth}")[rows] = values
        reference.linear.weight[:], reference.linear.bias[:] = linear[:, :-1], linear[:, -1]
    for _ in range(40):
        inputs = rng.random((4, 26), np.float32)
        targets = np.tile(inputs[:2], (4, 1))
        expected = reference.train_step(torch.tensor(inputs.T), torch.tensor(targets.T))
        assert network.train_step(inputs, targets) == pytest.approx(expected, rel=1e-3)
    np.testing.assert_allclose(
        network.predict(inputs).T, reference(torch.tensor(inputs.T)).detach(), atol=1e-3
    )


def test_dropout_gradient_matches_central_difference():
    """The learning rate is zero, and the seed fixes the dropout mask."""
    settings = replace(PUBLISHED_HYPERPARAMETERS, dropout=0.4, learning_rate=0, weight_decay=0)
    rng = np.random.default_rng(1)
    inputs, targets = 4 * rng.random((4, 26), np.float32), rng.random((2, 26), np.float32)

    def compute_loss_and_gradient(change):
        network = LstmNetwork(4, 2, settings, np.random.default_rng(0))
        network.matrices[0] += change
        return network.train_step(inputs, targets), network.gradients[0]

    _, gradient = compute_loss_and_gradient(0)
    step_size = 0.02
    perturbation = step_size * gradient / np.linalg.norm(gradient)
    loss_above, _ = compute_loss_and_gradient(perturbation)
    loss_below, _ = compute_loss_and_gradient(-perturbation)
    assert (loss_above - loss_below) / (2 * step_size) == pytest.approx(np.linalg.norm(gradient), rel=0.02)


def test_training_pairs_stay_within_one_storm():
    states, positions = build_training_pairs(
        [make_straight_track(lat=10, north=0.1), make_straight_track(lat=40, north=0.1)], 4
    )
    assert len(states) == 10
    np.testing.assert_allclose(positions[..., 0] - states[:, :1], [[0.6, 1.2, 1.8, 2.4]] * 10)
    with pytest.raises(InputError, match="too short"):
        build_training_pairs([make_straight_track([0, 6, 12])] * 5, 4)


def test_training_pairs_are_sorted_by_date():
    old = make_straight_track(lat=10)
    new = replace(make_straight_track(lat=40), time=old.time + np.timedelta64(400, "D"))
    for ranked in ([new, old], [old, new]):
        states, _ = build_training_pairs(ranked, 1)
        assert states[0, 0] == 10 and states[-1, 0] >= 40


def test_compiled_tanh_matches_numpy():
    x = np.linspace(-30, 30, 6001, dtype=np.float32)
    np.testing.assert_allclose(
        [compute_tanh(value) for value in x], np.tanh(x.astype(float)), atol=2e-6, rtol=0
    )


def test_held_out_storms_do_not_affect_predictions():
    training_tracks = [make_straight_track(lat=lat) for lat in range(10, 18)]
    forecasts = []
    for lat in (12, 60):
        trainer = RecipeTrainer(
            [*training_tracks, make_straight_track(lat=lat), make_straight_track(lat=lat)], 1, seed=0
        )
        losses = list(trainer.train_epochs(30))
        assert losses[-1][0] < losses[0][0] / 5
        forecasts.append(trainer.predict(np.array([[14, 130, 1004, 12]])).lat)
    np.testing.assert_array_equal(*forecasts)


@pytest.mark.slow
def test_cma_study_reproduces_reference_persistence_error(records):
    study = load_published_study()
    assert study.is_published_archive and len(study.archive) == 2388
    cases = study.prepare_experiment(TrainingPlan("paper")).cases
    scores = (
        score_by_lead(cases, predict_persistence(cases))
        .set_index("lead_h")
        .loc[[6, 24], ["rmse_lat_deg", "rmse_lon_deg"]]
    )
    np.testing.assert_allclose(scores, [[0.26, 0.35], [1.69, 2.14]], atol=0.015)


def test_default_model_outperforms_reported_neoguri_errors(no_records):
    experiment = load_published_study().prepare_experiment(TrainingPlan())
    assert "IBTrACS" in experiment.credit
    computed = score_by_lead(experiment.cases, experiment.model.predict(experiment.cases).truncate_leads(4))
    bundled = load_bundled_study_table().query("steps == 4 and method == 'default'")
    best_reported = (
        load_reported_track_table()
        .query("steps == 4")
        .eval("total = rmse_lat_deg + rmse_lon_deg")
        .groupby("lead_h")["total"]
        .min()
    )
    assert best_reported.round(2).tolist() == [3.06, 3.51, 4.47, 5.41]
    for scores in (computed, bundled):
        assert (scores.eval("rmse_lat_deg + rmse_lon_deg").to_numpy() < best_reported.to_numpy()).all()


def test_pacf_matches_statsmodels_yule_walker(archive):
    tracks = archive.tracks[:60]
    expected = pacf(np.concatenate([track.select_synoptic_fixes().lon for track in tracks]), 40, method="ywm")
    np.testing.assert_allclose(compute_autocorrelations(tracks)["pacf_lon"], expected, atol=1e-9)


@pytest.mark.slow
def test_search_starts_at_published_values_and_is_deterministic(no_records):
    experiment = load_published_study().prepare_experiment(TrainingPlan("paper", (20,), 1, 1))
    *_, trials = search_hyperparameters(experiment, 9, epochs=5)
    assert [trials[0][name] for name in SEARCH_RANGES] == [26, 42, 2, 0.007, 0.09, 0.0004]
    assert len({trial["held_out_mse"] for trial in trials}) == 9
    assert list(search_hyperparameters(experiment, 9, epochs=5))[-1] == trials
    with pytest.raises(InputError, match="trials"):
        next(search_hyperparameters(experiment, 0))
