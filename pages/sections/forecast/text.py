"""Text for training runs on analogs, and for the track paper's study."""

from collections.abc import Sequence

import pandas as pd

from core.language import Message, join_sentences, tr
from core.published.track_lstm.comparison import (
    SIGNIFICANCE_LEVEL,
    AnalogCountEffect,
    RunComparison,
    parse_analog_count,
)
from core.published.track_lstm.runs import Experiment, TrainingPlan, TrainingRun
from core.reporting.names import format_storm_name

BASELINE_NAMES = {
    "default": Message("Our LSTM"),
    "persistence": Message("Persistence"),
    "cliper": Message("CLIPER"),
    "analog_mean": Message("Mean of the analogs"),
}
MEASURE_NAMES = {
    "error_km": Message("Mean error, km"),
    "rmse_lat_deg": Message("Latitude RMSE, °"),
    "rmse_lon_deg": Message("Longitude RMSE, °"),
    "mae_lat_deg": Message("Latitude MAE, °"),
    "mae_lon_deg": Message("Longitude MAE, °"),
}
HYPERPARAMETER_NAMES = {
    "batch": Message("Batch size"),
    "units": Message("Hidden units"),
    "layers": Message("Layers"),
    "learning_rate": Message("Learning rate"),
    "dropout": Message("Dropout"),
    "weight_decay": Message("Weight decay"),
}


def format_track_method_name(method: str) -> str:
    """Return the display name of a baseline, or of an analog count code such as `paper_100`."""
    if method in BASELINE_NAMES:
        return str(BASELINE_NAMES[method])
    return tr("{count:,} analogs", count=parse_analog_count(method))


def format_seeds(plan: TrainingPlan) -> str:
    """Format the seed, or the range of seeds, of `plan`."""
    if plan.seed_count == 1:
        return tr("seed {seed}", seed=plan.seed)
    return tr("seeds {first} to {last}", first=plan.seed, last=plan.seed_range[-1])


def format_run_credit(experiment: Experiment) -> str:
    """Return the credit line of a run: storm, issue time, model, horizon, seeds and archive."""
    plan = experiment.plan
    return tr(
        "{storm}, from {time} UTC. {model}, {hours} h ahead, {seeds}. {archive}",
        storm=format_storm_name(experiment.history),
        time=pd.Timestamp(experiment.history.time[-1]).strftime("%Y-%m-%d %H:%M"),
        model=tr("The published LSTM") if plan.method == "paper" else tr("Our LSTM, tuned"),
        hours=plan.horizon_h,
        seeds=format_seeds(plan),
        archive=experiment.credit,
    )


def build_run_file_name(experiment: Experiment, subject: str) -> str:
    """Return the download name for `subject` of a run. It does not depend on the language."""
    plan = experiment.plan
    issue_time = pd.Timestamp(experiment.history.time[-1]).strftime("%Y%m%d %HZ")
    model = "published" if plan.method == "paper" else "tuned"
    seeds = " ".join(map(str, plan.seed_range))
    return f"{experiment.history.label} {issue_time} {model} {plan.horizon_h}h seeds {seeds} {subject}"


def compute_training_progress(
    experiments: Sequence[Experiment], runs: Sequence[Sequence[TrainingRun]]
) -> tuple[float, str]:
    """Return the fraction of networks that are trained, and text that names the one in training."""
    job_count = sum(len(experiment.plan.jobs) for experiment in experiments)
    started_runs = [run for experiment_runs in runs for run in experiment_runs]
    finished_count = sum(run.prediction is not None for run in started_runs)
    text = tr(
        "Network {number} of {total}: {count:,} analogs, seed {seed}",
        number=len(started_runs),
        total=job_count,
        count=started_runs[-1].count,
        seed=started_runs[-1].seed,
    )
    return finished_count / job_count, text


def format_comparison_result(comparison: RunComparison) -> str:
    """Summarise the errors by analog count and the best baseline, or explain why there are no scores."""
    if comparison.scores.empty:
        return tr("The track ends at the issue time, so the forecasts cannot be scored yet.")
    effect = comparison.evaluate_count_effect()
    if effect is None:
        return tr("No run finished.")
    baseline_text = tr(
        "The best forecast that needs no training here is “{name}”, with {km:.1f} km.",
        name=format_track_method_name(effect.best_baseline),
        km=effect.error_km[effect.best_baseline],
    )
    return join_sentences([*_format_count_effect(effect), baseline_text])


def format_run_score_table(summary: pd.DataFrame) -> pd.DataFrame:
    """Round and translate rows of `RunComparison.summarize_scores` for display."""
    headers = {"method": tr("Method"), "cases": tr("Forecasts")}
    headers |= {measure: str(name) for measure, name in MEASURE_NAMES.items()}
    table = summary[list(headers)].round({"error_km": 0}).round(2)
    return table.assign(method=table["method"].map(format_track_method_name)).rename(columns=headers)


def format_analog_count_effect(case_scores: pd.DataFrame, family: str) -> str:
    """State the range of the 24 h error over the analog counts, and whether it is significant.

    `case_scores` holds one case, indexed by method. `family` is "paper" or "default".
    """
    errors = case_scores.loc[case_scores.index.str.startswith(f"{family}_"), "mean_error_km"]
    p_value = case_scores.at[family, "p_counts_equal"]
    range_text = tr(
        "Over {storms:.0f} storms, the 24 h error runs from {low:.1f} km, with {count:,} analogs, "
        "to {high:.1f} km.",
        storms=case_scores.at["default", "storms"],
        low=errors.min(),
        count=parse_analog_count(errors.idxmin()),
        high=errors.max(),
    )
    if p_value < SIGNIFICANCE_LEVEL:
        return join_sentences(
            [range_text, tr("The difference is significant (p < {p}).", p=SIGNIFICANCE_LEVEL)]
        )
    return join_sentences([range_text, tr("The difference is not significant (p = {p:.2f}).", p=p_value)])


def _format_count_effect(effect: AnalogCountEffect) -> list[str]:
    best_fields = {"count": parse_analog_count(effect.best), "km": effect.error_km[effect.best]}
    if effect.best == effect.worst:
        return [
            tr("With {count:,} analogs, the mean error over all lead times is {km:.1f} km.", **best_fields)
        ]
    range_text = tr(
        "The mean error over all lead times is lowest with {count:,} analogs ({km:.1f} km), and highest with "
        "{worst:,} ({worst_km:.1f} km).",
        worst=parse_analog_count(effect.worst),
        worst_km=effect.error_km[effect.worst],
        **best_fields,
    )
    if effect.seed_spread_km is None:
        return [
            range_text,
            tr("One seed cannot show whether that difference is significant. Train with more seeds."),
        ]
    seed_text = tr("A different seed changes the error by {km:.1f} km.", km=effect.seed_spread_km)
    if effect.is_significant:
        significance_text = tr(
            "For this storm the difference is significant (p < {p}).", p=SIGNIFICANCE_LEVEL
        )
    else:
        significance_text = tr("So the runs show no significant difference between the numbers of analogs.")
    return [range_text, seed_text, significance_text]
