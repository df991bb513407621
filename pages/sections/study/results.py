"""The track paper's results, reproduced: Tables 4 to 6, and the autocorrelations of Figure 4."""

import pandas as pd
import streamlit as st

from core.language import Message, tr
from core.published.track_lstm.study import (
    STUDY_STEPS,
    TrackStudy,
    load_reported_track_table,
    merge_reported_values,
)
from pages.common.state import view
from pages.common.widgets.charts import show_chart
from pages.common.widgets.files import show_csv_button
from pages.sections.forecast.text import MEASURE_NAMES, format_track_method_name
from pages.sections.study.charts import build_autocorrelation_chart, build_published_rmse_chart

RMSE_COLUMNS, MAE_COLUMNS = ["rmse_lat_deg", "rmse_lon_deg"], ["mae_lat_deg", "mae_lon_deg"]
# Maps each table number to its title, forecast step count and measures.
TABLES = {
    4: (Message("Table 4: one step"), 1, RMSE_COLUMNS + MAE_COLUMNS),
    5: (Message("Table 5: four steps, RMSE"), 4, RMSE_COLUMNS),
    6: (Message("Table 6: four steps, MAE"), 4, MAE_COLUMNS),
}


def show_study_tables(reproduced: pd.DataFrame, credit: str, run_id: str) -> None:
    """Show the study table `reproduced` with the published values. `run_id` is added to download names."""
    for column, step_count in zip(st.columns(2), STUDY_STEPS, strict=True):
        with column:
            show_chart(
                build_published_rmse_chart(reproduced, load_reported_track_table(), step_count, credit),
                f"Neoguri 2019 {step_count} step {run_id}",
            )
    table_number = view.bind_choice(
        st.segmented_control,
        tr("Table"),
        TABLES,
        "table",
        4,
        format_func=lambda table_number: str(TABLES[table_number][0]),
        required=True,
        label_visibility="collapsed",
    )
    _, step_count, measures = TABLES[table_number]
    combined = merge_reported_values(reproduced)
    rows = combined[combined["steps"] == step_count]
    display_table = pd.DataFrame(
        {tr("Method"): rows["method"].map(format_track_method_name), tr("Lead time, h"): rows["lead_h"]}
    )
    for measure in measures:
        pairs = zip(rows[measure], rows[f"{measure}_printed"], strict=True)
        display_table[str(MEASURE_NAMES[measure])] = [
            _format_with_published(reproduced_value, published_value)
            for reproduced_value, published_value in pairs
        ]
    st.dataframe(display_table, hide_index=True)
    st.caption(tr("The figures in brackets are those printed in the paper."))
    show_csv_button(tr("Tables 4 to 6 as CSV"), f"Neoguri 2019 tables {run_id}", lambda: combined)


def show_autocorrelation(study: TrackStudy) -> None:
    """Show the ACF and the PACF of latitude and longitude in the archive of `study`."""
    table = study.correlations
    st.markdown(
        tr(
            "A fix's latitude correlates with the one before at **{first:.2f}**. Once that one is known, "
            "the fix before it adds only **{second:.2f}**. That is why the paper's input is a single fix. "
            "But the tracks are concatenated here, and the jumps between them hide how much a storm's last "
            "movement says about its next.",
            first=table.at[1, "acf_lat"],
            second=table.at[2, "pacf_lat"],
        )
    )
    for column, kind in zip(st.columns(2), ("acf", "pacf"), strict=True):
        with column:
            show_chart(
                build_autocorrelation_chart(table, kind, study.archive.credit),
                f"Track {kind} {study.archive.key}",
            )


def _format_with_published(reproduced: float, published: float) -> str:
    return f"{reproduced:.2f}" if pd.isna(published) else f"{reproduced:.2f} ({published:.2f})"
