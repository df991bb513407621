"""Inflow hindcasts, with one module per verification protocol."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from ...inflow.calibration.fits import Calibration
from ...inflow.model import InflowModel
from ...io.datasets import list_missing_files
from ...records.passages import MIN_SCORED_DAY_COUNT, Passage
from ...reservoir.skill import Skill
from ..official_tracks import load_issued_storms
from ..parallel import map_parallel
from ..score_rows import Score
from .daily import score_daily_means, score_rain_totals
from .issued import score_issued_forecasts
from .leave_one_out import hindcast_held_out_flood, is_in_zone, summarize_held_out_scores
from .rolling import score_rolling_forecasts

FLOODS_PER_TASK = 4
SCORE_DECIMALS = 3


def verify_inflow_model(model: InflowModel, calibration: Calibration) -> Skill:
    """Score `model` in every case that the records support. Bulletin cases need the `forecasts` data set."""
    passages = calibration.passages
    zone_passages = [passage for passage in passages if is_in_zone(model, passage)]
    floods = [passage for passage in passages if passage.is_flood and passage.rain_total_mm > 0]
    hourly_floods = [flood for flood in floods if flood.is_hourly]
    no_flood_passages = [
        passage
        for passage in zone_passages
        if len(passage.scored_days) >= MIN_SCORED_DAY_COUNT
        and not (passage.is_flood or passage.is_overshadowed)
    ]

    # Use a few large tasks, slowest first, because each receives a copy of the model and the records.
    tasks = [
        partial(_score_bulletins_if_available, model, passages),
        partial(score_rolling_forecasts, model, [flood for flood in hourly_floods if flood in zone_passages]),
        partial(
            score_daily_means,
            model,
            [flood for flood in floods if flood in zone_passages and not flood.is_hourly],
            no_flood_passages,
        ),
        partial(score_rain_totals, model, passages),
    ]
    protocol_count = len(tasks)
    batches = [
        hourly_floods[start : start + FLOODS_PER_TASK]
        for start in range(0, len(hourly_floods), FLOODS_PER_TASK)
    ]
    tasks += [partial(_hindcast_flood_batch, model, calibration, batch) for batch in batches]
    results = list(map_parallel(_run_task, [(task,) for task in tasks]))

    hindcasts = list(chain(*results[protocol_count:]))
    scores = chain(
        summarize_held_out_scores(pd.DataFrame([row for rows, _ in hindcasts for row in rows])),
        *results[:protocol_count],
    )
    return Skill(
        tuple(
            (method, case, metric, round(float(value), SCORE_DECIMALS))
            for method, case, metric, value in scores
            if np.isfinite(value)
        ),
        {flood.track.storm_id: curves for flood, (_, curves) in zip(hourly_floods, hindcasts, strict=True)},
    )


def _run_task(task: Callable[[], Iterator[Any]]) -> list[Any]:
    return list(task())


def _hindcast_flood_batch(
    model: InflowModel, calibration: Calibration, floods: Sequence[Passage]
) -> Iterator[Any]:
    return (hindcast_held_out_flood(model, calibration, flood) for flood in floods)


def _score_bulletins_if_available(model: InflowModel, passages: Sequence[Passage]) -> Iterator[Score]:
    if not list_missing_files("forecasts"):
        yield from score_issued_forecasts(model, passages, load_issued_storms())
