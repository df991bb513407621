"""Compare a watch's issued forecasts with the measured inflow and the actual releases."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...arrays import HOUR
from ...errors import InputError
from ...times import floor_to_hour
from ..log.entries import IssuedForecast, LogEntry, Remark

REVIEW_LEADS_H = (1, 3, 6, 12, 24, 48)


def score_forecasts_by_lead(
    forecasts: Sequence[IssuedForecast], readings: pd.DataFrame | None
) -> pd.DataFrame:
    """Return the count, bias, RMSE and band coverage of `forecasts` at each of `REVIEW_LEADS_H`.

    Errors are forecast minus measured inflow, in m³/s. Only the last forecast of each issue time counts. The
    persistence baseline holds the inflow measured at the issue time; forecasts without such a reading are
    excluded, unless all lack one. Raise `InputError` if `readings` has no inflow to score against.
    """
    if readings is None or "inflow_cms" not in readings:
        raise InputError("A review needs the measured inflow. Add readings to the event.")
    rows = [
        _pair_with_measurements(forecast, readings["inflow_cms"])
        for forecast in _select_last_per_issue_time(forecasts)
    ]
    cases = pd.concat(rows).dropna(subset=["inflow_cms", "measured_cms"]) if rows else pd.DataFrame()
    if cases.empty:
        raise InputError("No inflow was measured after any forecast was issued. Add later readings.")
    if cases["persistence_cms"].notna().any():  # Score the forecast and persistence on the same cases.
        cases = cases.dropna(subset="persistence_cms")
    is_in_band = cases["measured_cms"].between(cases["low_cms"], cases["high_cms"])
    cases = cases.assign(
        error_cms=cases["inflow_cms"] - cases["measured_cms"],
        persistence_error_cms=cases["persistence_cms"] - cases["measured_cms"],
        is_in_band=is_in_band.where(cases["low_cms"].notna()).astype(float),
    )
    table = cases.groupby("lead_h").agg(
        forecasts=("error_cms", "size"),
        bias_cms=("error_cms", "mean"),
        rmse_cms=("error_cms", _compute_rms),
        persistence_rmse_cms=("persistence_error_cms", _compute_rms),
        band_coverage=("is_in_band", "mean"),
    )
    return table.round(2).reset_index()


def compare_releases(
    forecasts: Sequence[IssuedForecast], remarks: Sequence[LogEntry], readings: pd.DataFrame | None
) -> pd.DataFrame:
    """Return the advised, decided and measured release in m³/s, by hour ending.

    Each hour has the advice and the decision that were in force. The table spans the issue times of
    `forecasts`.
    """
    advised: dict[np.datetime64, float] = {}
    for forecast in forecasts:
        advised |= {forecast.at + hour * HOUR: flow for hour, flow in enumerate(forecast.release_cms, 1)}
    decided = {
        floor_to_hour(entry.valid_time) + HOUR: entry.get_payload(Remark).release_cms
        for entry in remarks
        if entry.kind == "decision" and entry.valid_time is not None
    }
    measured = None if readings is None or "release_cms" not in readings else readings["release_cms"]
    columns = {"advised_cms": advised, "decided_cms": decided, "measured_cms": measured}
    series = {
        name: pd.Series(values, dtype=float)
        for name, values in columns.items()
        if values is not None and len(values)
    }
    if not series or not forecasts:
        return pd.DataFrame(columns=["time", *columns])
    table = pd.DataFrame(series).reindex(columns=list(columns)).sort_index().asfreq("h")
    table["decided_cms"] = table["decided_cms"].ffill()
    return table.loc[forecasts[0].at + HOUR : forecasts[-1].at + HOUR].rename_axis("time").reset_index()


def _select_last_per_issue_time(forecasts: Sequence[IssuedForecast]) -> list[IssuedForecast]:
    return list({forecast.time: forecast for forecast in forecasts}.values())


def _pair_with_measurements(forecast: IssuedForecast, measured_cms: pd.Series) -> pd.DataFrame:
    """Return the forecast, measured and persistence inflow at each of `REVIEW_LEADS_H`."""
    valid_times = forecast.at + HOUR * np.array(REVIEW_LEADS_H)
    hydrograph = forecast.to_table().set_index("time").reindex(valid_times)
    return hydrograph.assign(
        lead_h=REVIEW_LEADS_H,
        measured_cms=measured_cms.reindex(valid_times),
        persistence_cms=measured_cms.get(forecast.at, np.nan),
    )


def _compute_rms(errors: pd.Series) -> float:
    return float(np.sqrt((errors**2).mean()))
