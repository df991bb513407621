"""The published study: Neoguri 2019, forecast from its 11th fix on with 50 to 750 analogs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from ...errors import MissingRecordsError
from ...io.archives import load_archive
from ...paths import ASSETS
from ...scores import load_bundled_scores
from ...tracks.archive import Archive
from ...tracks.track import Track
from .comparison import RunComparison
from .experiments import predict_baselines, prepare_experiment
from .recipe import ANALOG_COUNTS
from .runs import Experiment, TrainingPlan, TrainingRun

_STUDY_STORM = "Neoguri 2019"
_LAST_SEASON = 2019
HISTORY_FIX_COUNT = 11
STUDY_STEPS = (1, 4)
_MAX_LAG = 40
REPORTED_METRICS = ["rmse_lat_deg", "rmse_lon_deg", "mae_lat_deg", "mae_lon_deg"]
_KEY_COLUMNS = ["method", "steps", "lead_h"]


@dataclass(frozen=True, eq=False)
class TrackStudy:
    """The study's storm, and its archive up to 2019."""

    archive: Archive
    storm: Track

    @property
    def is_published_archive(self) -> bool:
        """Whether the archive is CMA's, as in the paper."""
        return self.archive.key == "cma"

    @property
    def future(self) -> Track:
        """The storm's fixes from the first issue time on."""
        return self.storm.take(slice(HISTORY_FIX_COUNT - 1, None))

    @cached_property
    def correlations(self) -> pd.DataFrame:
        """The archive's ACF and PACF (see `compute_autocorrelations`)."""
        return compute_autocorrelations(self.archive.tracks)

    def prepare_experiment(self, plan: TrainingPlan) -> Experiment:
        """Prepare `plan` at the storm's first issue time."""
        return prepare_experiment(self.storm, self.future.time[0], self.archive, plan)

    def prepare_paper_experiments(
        self, seed_count: int, counts: tuple[int, ...] = ANALOG_COUNTS
    ) -> list[Experiment]:
        """Prepare the paper's recipe for one step and for four."""
        return [
            self.prepare_experiment(TrainingPlan("paper", counts, steps, seed_count)) for steps in STUDY_STEPS
        ]

    def build_comparisons(
        self, experiments: Sequence[Experiment], runs: Sequence[Sequence[TrainingRun]]
    ) -> list[RunComparison]:
        """Pair each of `experiments` with its `runs` and the baselines."""
        baselines = predict_baselines([self.storm], experiments[0].cases, self.archive, experiments[0].model)
        return [
            RunComparison(experiment, baselines, experiment_runs)
            for experiment, experiment_runs in zip(experiments, runs, strict=True)
        ]


def load_published_study() -> TrackStudy:
    """Load the study on the CMA tracks that the paper used, or on the embedded tracks if those are absent."""
    try:
        return build_study(load_archive("cma"))
    except MissingRecordsError:
        return build_study(load_archive("embedded"))


@lru_cache(maxsize=2)
def build_study(archive: Archive) -> TrackStudy:
    """Build the study from the seasons of `archive` up to 2019."""
    tracks = tuple(track for track in archive.tracks if track.season <= _LAST_SEASON)
    # The credit has a span of years, such as "1949-2024".
    credit = re.sub(r"(?<=\d{4}-)\d{4}", str(_LAST_SEASON), archive.credit)
    return TrackStudy(
        replace(archive, credit=credit, tracks=tracks), archive.find(_STUDY_STORM).select_synoptic_fixes()
    )


def build_study_table(comparisons: Sequence[RunComparison]) -> pd.DataFrame:
    """Tabulate `REPORTED_METRICS` by method, steps and lead, averaged over seeds."""
    tables = [
        comparison.summarize_scores().assign(steps=comparison.experiment.plan.steps)
        for comparison in comparisons
    ]
    return pd.concat(tables, ignore_index=True)[_KEY_COLUMNS + REPORTED_METRICS]


def load_reported_track_table() -> pd.DataFrame:
    """Load the paper's Tables 4 to 6 in the form of `build_study_table`, in degrees."""
    return pd.read_csv(ASSETS / "forecast" / "printed.csv")


def get_case_code(steps: int, lead_h: int) -> str:
    """Return the study's case code in score tables, such as `neoguri_4_step_24h`."""
    return f"neoguri_{steps}_step_{lead_h}h"


def load_bundled_study_table() -> pd.DataFrame:
    """Load the `build_study_table` result that `verify tracks` computed on the CMA tracks."""
    scores = load_bundled_scores("tracks")
    keys = scores["case"].str.extract(r"neoguri_(?P<steps>\d+)_step_(?P<lead_h>\d+)h").dropna().astype(int)
    return keys.join(scores).pivot_table("value", _KEY_COLUMNS, "metric", sort=False).reset_index()


def merge_reported_values(study_table: pd.DataFrame) -> pd.DataFrame:
    """Add the paper's value of each metric to `study_table`, in columns with the suffix `_printed`."""
    return study_table.merge(load_reported_track_table(), "left", _KEY_COLUMNS, suffixes=("", "_printed"))


def compute_autocorrelations(tracks: Sequence[Track]) -> pd.DataFrame:
    """Return the ACF and PACF of latitude and longitude at lags of 0 to 40 six-hourly fixes.

    The storms are concatenated, as in the paper. The PACF at lag k is the last coefficient of the
    autoregression of order k, by the Yule-Walker equations.
    """
    lags = np.arange(_MAX_LAG + 1)
    lag_matrix = abs(lags[:, None] - lags)
    synoptic = [track.select_synoptic_fixes() for track in tracks]
    table = pd.DataFrame({"lag": lags})
    for axis in ("lat", "lon"):
        series = np.concatenate([getattr(track, axis) for track in synoptic])
        series -= series.mean()
        acf = np.array([series[lag:] @ series[: len(series) - lag] for lag in lags]) / (series @ series)
        pacf = [np.linalg.solve(acf[lag_matrix[:k, :k]], acf[1 : k + 1])[-1] for k in lags[1:]]
        table[f"acf_{axis}"], table[f"pacf_{axis}"] = acf, [1, *pacf]
    return table
