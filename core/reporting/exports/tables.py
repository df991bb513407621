"""CSV export of tables."""

import pandas as pd

# A spreadsheet evaluates a cell that starts with one of these characters, unless an apostrophe precedes it.
FORMULA_START = r"^(?=[=+\-@\t\r])"


def encode_csv(table: pd.DataFrame) -> str:
    """Encode `table` as CSV, with UTC times in ISO 8601, missing values blank, and formulas escaped."""
    escaped_table = table.replace(FORMULA_START, "'", regex=True)
    return str(escaped_table.to_csv(index=False, date_format="%Y-%m-%dT%H:%M:%SZ", lineterminator="\n"))
