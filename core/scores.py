"""The score table that every `verify` command prints and the Skill page shows."""

from collections.abc import Iterable

import pandas as pd

from .paths import ASSETS

SCORE_COLUMNS = ["method", "case", "metric", "value"]


def build_score_table(rows: Iterable[tuple[str, str, str, float]]) -> pd.DataFrame:
    """Return `rows` as a DataFrame with `SCORE_COLUMNS`."""
    return pd.DataFrame(rows, columns=SCORE_COLUMNS)


def load_bundled_scores(subject: str) -> pd.DataFrame:
    """Load the bundled output of `verify SUBJECT` for this release."""
    return pd.read_csv(ASSETS / "scores" / f"{subject}.csv", dtype={"case": str})
