"""The Official tracks tab of the Skill page: the bundled scores of the agencies' consensus."""

import pandas as pd
import streamlit as st

from core.language import tr
from core.scores import load_bundled_scores
from pages.common.widgets.files import show_csv_button


def show_tab() -> None:
    """Show the track errors of the consensus and of CWA by lead time."""
    scores = load_bundled_scores("official")
    lead_h = scores["case"].str.extract(r"(\d+)", expand=False).astype(int)
    scores_by_lead = scores.assign(lead_h=lead_h).pivot(
        index="lead_h", columns=["method", "metric"], values="value"
    )
    consensus, cwa = scores_by_lead["consensus"], scores_by_lead["CWA"]
    day1, day2, day3 = consensus["gain_percent"]
    st.markdown(
        tr(
            "On forecasts as they were issued in 2004-2010, the consensus of up to five agencies had a "
            "smaller error than CWA alone: by **{day1:.1f}%, {day2:.1f}% and {day3:.1f}%** at one, two and "
            "three days.",
            day1=day1,
            day2=day2,
            day3=day3,
        )
    )
    rows = {
        tr("CWA's mean error, km"): cwa["mean_error_km"],
        tr("The consensus's mean error, km"): consensus["mean_error_km"],
        tr("Gain, km"): consensus["gain_km"],
        tr("Gain, low end of the 95% interval, km"): consensus["gain_km_low"],
        tr("Gain, high end of the 95% interval, km"): consensus["gain_km_high"],
        tr("CWA inside our 70% circle, %"): 100 * cwa["inside_radius70"],
        tr("The consensus inside our 70% circle, %"): 100 * consensus["inside_radius70"],
        tr("Cases"): consensus["cases"],
    }
    st.dataframe(pd.DataFrame(rows).T.round().rename(columns="{} h".format))
    st.caption(
        tr(
            "Errors are measured from JMA's best tracks. Our circles are used only when a bulletin gives "
            "none, and here each season's were sized on the other seasons. Today's forecasts are better "
            "than these."
        )
    )
    show_csv_button(tr("Official track scores as CSV"), "Official track scores", lambda: scores)
