"""Fitting and verification of a reservoir from its description and records, with progress reports."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from queue import SimpleQueue
from typing import Any, Literal

from ..folds import FOLD_COUNT
from ..inflow.calibration.fits import Calibration
from ..inflow.calibration.model_fit import fit_inflow_model, validate_flood_count
from ..inflow.model import Fit
from ..io.archives import load_archive
from ..records.passages import Passage, find_passages
from ..records.site import Records, Site
from ..reservoir.description import ReservoirDescription
from ..reservoir.reservoir import Reservoir
from .inflow import verify_inflow_model
from .parallel import map_parallel


@dataclass(frozen=True)
class FitProgress:
    """A progress report with record counts. Only the last of `iter_fit_progress` has `reservoir`."""

    storm_count: int
    flood_count: int
    hourly_flood_count: int
    stage: Literal["fitting", "verifying"] = "fitting"
    starts_stage: bool = True
    completed_fit_count: int = 0
    reservoir: Reservoir | None = None

    @property
    def completed_fraction(self) -> float:
        """The progress through the fits: one per fold, one on all records, and one per hourly flood."""
        fit_count = FOLD_COUNT + 1 + self.hourly_flood_count
        return min(self.completed_fit_count, fit_count) / (fit_count + 1)


def _ignore_progress(_: FitProgress) -> None:
    pass


def find_recorded_passages(description: ReservoirDescription, records: Records) -> list[Passage]:
    """Return the passages of archived storms near the site of `description`, with their `records`."""
    return find_passages(description.site, records, load_archive())


def fit_reservoir(
    description: ReservoirDescription,
    records: Records,
    records_directory: str | None = None,
    on_progress: Callable[[FitProgress], None] = _ignore_progress,
) -> Reservoir:
    """Fit and verify a reservoir, calling `on_progress` at the start of each stage and after each fit.

    Raises `InputError` before the first call if `records` are insufficient.
    """
    curve = description.build_storage_curve(records)
    passages = find_recorded_passages(description, records)
    validate_flood_count(description.site, passages)
    calibration = _ReportingCalibration(description.site, passages, on_progress)
    model = fit_inflow_model(calibration, map_parallel)
    calibration.update_progress(stage="verifying", starts_stage=True)
    return Reservoir(
        model, verify_inflow_model(model, calibration), curve, description.limits, records_directory
    )


def iter_fit_progress(description: ReservoirDescription, records: Records) -> Iterator[FitProgress]:
    """Run `fit_reservoir` in a thread and yield its progress, as a job for a worker process."""
    reports: SimpleQueue[FitProgress | None] = SimpleQueue()
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(fit_reservoir, description, records, None, reports.put)
        future.add_done_callback(lambda _: reports.put(None))
        while (progress := reports.get()) is not None:
            yield (latest := progress)
    reservoir = future.result()
    yield replace(latest, reservoir=reservoir)


class _ReportingCalibration(Calibration):
    def __init__(
        self, site: Site, passages: Sequence[Passage], on_progress: Callable[[FitProgress], None]
    ) -> None:
        floods = [passage for passage in passages if passage.is_flood]
        self._progress = FitProgress(len(passages), len(floods), sum(flood.is_hourly for flood in floods))
        self._report = on_progress
        self.update_progress()
        super().__init__(site, passages)

    def __getstate__(self) -> dict[str, Any]:
        """Drop the callback, which a copy in another process cannot use."""
        return vars(self) | {"_report": _ignore_progress}

    def update_progress(self, **changes: Any) -> None:
        self._progress = replace(self._progress, **changes)
        self._report(self._progress)

    def fit(self, *arguments: Any, **options: Any) -> Fit:
        fit = super().fit(*arguments, **options)
        self.update_progress(completed_fit_count=self._progress.completed_fit_count + 1, starts_stage=False)
        return fit
