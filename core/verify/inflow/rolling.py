"""Hindcasts issued every two hours through each flood, from the best track and the readings up to then.

They use no rain total, and the fit without the flood's season.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ...inflow.forcing_track import build_forcing_track
from ...inflow.forecast import forecast_inflow
from ...inflow.inputs import HydrologicInputs
from ...inflow.model import InflowModel
from ...records.passages import OFFSETS_H, Passage
from ...reservoir.skill import ROLLING_LEADS_H
from ..hydrograph_scores import align_forecast_cms, compute_band_coverage
from ..score_rows import Row, Score, iter_score_rows

IS_ISSUE_HOUR = np.isin(OFFSETS_H, range(-48, 35, 2))  # from 48 h before the closest approach to 34 h after
ROLLING_MEMBER_COUNT = 100


def score_rolling_forecasts(model: InflowModel, floods: Sequence[Passage]) -> Iterator[Score]:
    """Yield the pooled RMSE and band coverage at each lead, with persistence of inflow as the baseline."""
    rows = pd.DataFrame([row for flood in floods for row in iter_rolling_forecasts(model, flood)])
    if rows.empty:
        return
    for lead_h, lead_rows in rows.groupby("lead_h"):
        case, measured = f"rolling-{lead_h}h", lead_rows["measured_cms"]
        for method in ("default", "persistence"):
            rmse_cms = np.sqrt(((lead_rows[method] - measured) ** 2).mean())
            yield from iter_score_rows(method, case, {"forecasts": len(lead_rows), "rmse_cms": rmse_cms})
        coverage = compute_band_coverage(*lead_rows[["low_cms", "high_cms", "measured_cms"]].to_numpy().T)
        yield "default", case, "band_coverage", coverage


def iter_rolling_forecasts(model: InflowModel, flood: Passage) -> Iterator[Row]:
    """Yield a row for each issue hour and lead with measured inflow at both the issue and the valid time."""
    replay = build_forcing_track(flood.track, model.site)
    readings = pd.DataFrame({"rain_mm": flood.rain_mm, "inflow_cms": flood.inflow_cms}, flood.time)
    for issue_hour in np.flatnonzero(IS_ISSUE_HOUR & np.isfinite(flood.inflow_cms)):
        forcing_track = replace(replay, now=flood.time[issue_hour])
        forecast = forecast_inflow(
            model, forcing_track, HydrologicInputs(measured=readings), ROLLING_MEMBER_COUNT
        )
        central, low, high = align_forecast_cms(forecast, flood)
        for lead_h in ROLLING_LEADS_H:
            if np.isfinite(flood.inflow_cms[valid_hour := issue_hour + lead_h]):
                yield {
                    "issue_time": forcing_track.now,
                    "lead_h": lead_h,
                    "measured_cms": flood.inflow_cms[valid_hour],
                    "persistence": flood.inflow_cms[issue_hour],
                    "default": central[valid_hour],
                    "low_cms": low[valid_hour],
                    "high_cms": high[valid_hour],
                }
