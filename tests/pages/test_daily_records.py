"""A reservoir that is fitted to daily records, on the command line and on the pages."""

import numpy as np
import pandas as pd
import pytest

from core.inflow.forecast_warnings import DAILY_RECORDS_ONLY
from core.reservoir.reservoir import load_reservoir
from core.workspace.scenario import Scenario
from tests.reservoir.synthetic_catchment import write_catchment


@pytest.mark.slow
def test_reservoir_fitted_to_daily_records_forecasts_with_warning(
    cli, no_records, tmp_path, archive, open_page
):
    description_path = write_catchment(tmp_path, archive, "2013", "2018")
    hourly_records = pd.read_csv(tmp_path / "gauge.csv", index_col=0, parse_dates=True)
    # Group hour-ending times by day in Taiwan time.
    daily_groups = hourly_records.groupby((hourly_records.index + pd.Timedelta(hours=7)).date)
    daily_groups.agg({"rain_mm": "sum", "inflow_cms": "mean"}).to_csv(
        tmp_path / "gauge.csv", index_label="date"
    )

    scores = cli("fit", "reservoir", description_path).set_index(["case", "metric"])["value"]
    assert scores["daily-floods", "median_nse"] > 0.8
    assert "replay" not in scores

    scenario = Scenario(archive.find("Morakot 2009"), reservoir=load_reservoir("Made up"), rain_mm=500)
    forecast = scenario.inflow()
    assert np.sum(forecast.inflow_cms - 10) / 100 == pytest.approx(0.7 * 500, rel=0.15)
    assert DAILY_RECORDS_ONLY in forecast.messages
    for page in ("overview", "inflow", "skill", "events", "compare"):
        assert not open_page(page, reservoir="made-up", storm="0908").error


def test_hourly_records_omit_daily_records_warning(soudelor):
    assert DAILY_RECORDS_ONLY not in Scenario(soudelor).inflow().messages
