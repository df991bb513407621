"""The track paper's page: a reproduction of Lixia et al. (2025), compared with its published tables."""

import streamlit as st

from core.language import tr
from core.published.track_lstm.runs import MAX_SEED_COUNT, TrainingPlan
from core.published.track_lstm.study import (
    load_bundled_study_table,
    load_published_study,
    merge_reported_values,
)
from pages.common.state import view
from pages.common.widgets.charts import show_chart
from pages.common.widgets.text import show_method_expander, show_page_header
from pages.sections.forecast.charts import build_training_analogs_chart
from pages.sections.study.rerun import show_study_rerun
from pages.sections.study.results import show_autocorrelation, show_study_tables
from pages.sections.study.tuning import show_hyperparameter_search

MAP_ANALOG_COUNT = 50
SECTIONS = {
    "run": (tr("Run it here"), show_study_rerun),
    "lags": (tr("ACF and PACF"), show_autocorrelation),
    "tuning": (tr("Bayesian tuning"), show_hyperparameter_search),
}

bundled_table = load_bundled_study_table()
rows_24h = merge_reported_values(bundled_table).query("steps == 4 and lead_h == 24").set_index("method")
reproduced_rmse_deg = rows_24h["rmse_lat_deg"] + rows_24h["rmse_lon_deg"]
published_rmse_deg = (rows_24h["rmse_lat_deg_printed"] + rows_24h["rmse_lon_deg_printed"]).dropna()
show_page_header(
    tr("The track paper"),
    tr(
        "A day ahead on Neoguri 2019, the paper's best latitude plus longitude RMSE is "
        "**{published:.1f}°**. Our reproduction of its method gets **{reproduced:.1f}°** at best. "
        "Persistence gets **{persistence:.1f}°**, and our LSTM **{default:.1f}°**.",
        published=published_rmse_deg.min(),
        reproduced=reproduced_rmse_deg[published_rmse_deg.index].min(),
        persistence=reproduced_rmse_deg["persistence"],
        default=reproduced_rmse_deg["default"],
    ),
    "LSTM",
    "RMSE",
    "analog",
)
st.caption(
    "Lixia, K., Lu, M., Lu, Y., Liu, H. and Li, P. (2025). An Efficient Deep Learning Method for Typhoon "
    "Track Prediction Based on Spatiotemporal Similarity Feature Mining. *Atmosphere* 16(5), 565. "
    "doi:10.3390/atmos16050565"
)

tabs = view.bind_tabs(
    {"tables": tr("Tables 4 to 6")} | {code: title for code, (title, _) in SECTIONS.items()}
)
if tabs["tables"].open:
    with tabs["tables"]:
        credit = tr("Our run: the mean of {count} seeds, on CMA best tracks 1949-2019", count=MAX_SEED_COUNT)
        show_study_tables(bundled_table, credit, "cma shipped")
for code, (_, show_section) in SECTIONS.items():
    if tabs[code].open:
        with tabs[code]:
            study = load_published_study()
            if not study.is_published_archive:
                st.info(
                    tr(
                        "This uses the embedded IBTrACS tracks from 1980. The paper used CMA's tracks, so "
                        "the figures will differ. You can download those on the Data page."
                    )
                )
            show_section(study)

if (explanation := show_method_expander()).open:
    with explanation:
        st.latex(
            r"(\varphi, \lambda)_{t+1 \dots t+k} = "
            r"W\,\mathrm{LSTM}_2\left(\mathrm{LSTM}_1(\varphi, \lambda, p, v)_t\right) + b"
        )
        st.markdown(
            tr(
                "The paper ranks past storms by DTW against Neoguri's first 11 fixes. It takes the nearest "
                "50 to 750, and puts them in order of date. A two-layer LSTM trains on the first 80% of "
                "their fixes, and the rest are held out. The loss is the MSE of latitude plus the MSE of "
                "longitude.\n\n"
                "The input is one fix: latitude $\\varphi$, longitude $\\lambda$, pressure $p$ and wind "
                "$v$. The output is the next $k$ positions. One fix does not show which way the storm is "
                "moving, and the network must also learn to pass the position through unchanged. Our LSTM "
                "reads and predicts movements instead."
            )
        )
        study = load_published_study()
        experiment = study.prepare_experiment(TrainingPlan("paper", (MAP_ANALOG_COUNT,)))
        show_chart(
            build_training_analogs_chart(experiment, study.future),
            f"Neoguri 2019 {MAP_ANALOG_COUNT} analogs {study.archive.key}",
        )
