"""Reading NOAA's Oceanic Niño Index (ONI) or Relative ONI, and deriving episodes by NOAA's rule."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError
from ..language import Message
from .episodes import EL_NINO, LA_NINA, NEUTRAL, ONI, RELATIVE_ONI

THRESHOLD_C = 0.5
MIN_EPISODE_SEASONS = 5
SEASONS = ("DJF", "JFM", "FMA", "MAM", "AMJ", "MJJ", "JJA", "JAS", "ASO", "SON", "OND", "NDJ")
_NOAA_FILES = {ONI: "oni.ascii.txt", RELATIVE_ONI: "RONI.ascii.txt"}
_MAX_ANOMALY_C = 9  # Larger values are missing-data codes.
_ROUNDING_MARGIN_HUNDREDTHS = 5


def read_oni(file: Path, enso_index: str = ONI) -> pd.Series:
    """Read NOAA's `file` as anomalies (°C), indexed by the middle month of each three-month season.

    Raises `InputError` if it is unreadable, has gaps, or holds the ONI instead of the Relative ONI.
    """
    advice = Message(
        "Use NOAA's {file}, which has a row for each season with the columns SEAS, YR and ANOM.",
        file=_NOAA_FILES[enso_index],
    )
    try:
        table = pd.read_csv(file, sep=r"\s+", dtype={"YR": int, "ANOM": float})
        months = pd.PeriodIndex.from_fields(
            year=table["YR"], month=[SEASONS.index(season) + 1 for season in table["SEAS"]], freq="M"
        )
        oni = table["ANOM"].set_axis(months)
    except (OSError, ValueError, KeyError) as error:
        raise InputError(
            "{file} cannot be read ({cause}). {advice}", file=file.name, cause=str(error), advice=advice
        ) from None
    if (
        len(oni) < MIN_EPISODE_SEASONS
        or not (oni.abs() < _MAX_ANOMALY_C).all()
        or (np.diff(months.asi8) != 1).any()
    ):
        raise InputError(
            "{file} has seasons missing, repeated or out of order. {advice}", file=file.name, advice=advice
        )
    # Only the ONI file has the absolute temperature column.
    if enso_index == RELATIVE_ONI and "TOTAL" in table:
        raise InputError(
            "{file} holds the ONI, not the Relative ONI. {advice}", file=file.name, advice=advice
        )
    return oni


def classify_seasons(oni_c: ArrayLike) -> NDArray[np.str_]:
    """Classify `oni_c` against ±0.5 °C, after rounding to one decimal as NOAA does (0.45 is 0.5)."""
    hundredths = np.rint(np.multiply(oni_c, 100))
    limit = 100 * THRESHOLD_C - _ROUNDING_MARGIN_HUNDREDTHS
    return np.select([hundredths >= limit, hundredths <= -limit], [EL_NINO, LA_NINA], NEUTRAL)


def build_episode_table(oni: pd.Series, enso_index: str = ONI) -> pd.DataFrame:
    """Tabulate the spells of `oni`: five or more consecutive warm or cold seasons are an episode.

    All other months are neutral. A shorter warm or cold run at the end of the record is omitted, because it
    may still become an episode.
    """
    months = pd.DataFrame({"month": oni.index, "oni": oni.to_numpy(), "phase": classify_seasons(oni)})
    run_id = _label_runs(months["phase"])
    is_short = (run_id.map(run_id.value_counts()) < MIN_EPISODE_SEASONS) & (months["phase"] != NEUTRAL)
    is_undecided = is_short & (run_id == run_id.max())
    months = months.assign(phase=months["phase"].mask(is_short, NEUTRAL))[~is_undecided]
    table = months.groupby(_label_runs(months["phase"])).agg(
        phase=("phase", "first"),
        first_month=("month", "first"),
        last_month=("month", "last"),
        peak=("oni", lambda values: max(values, key=abs)),
    )
    table[f"peak_{enso_index}"] = table.pop("peak").mask(table["phase"] == NEUTRAL)
    return table.astype({"first_month": str, "last_month": str}).reset_index(drop=True)


def _label_runs(phases: pd.Series) -> pd.Series:
    return phases.ne(phases.shift()).cumsum().rename("run")
