"""The ENSO tab of the Skill page, from the bundled scores."""

import pandas as pd
import streamlit as st

from core.language import Message, tr
from core.scores import load_bundled_scores
from pages.common.widgets.charts import show_chart
from pages.common.widgets.files import show_csv_button
from pages.sections.enso.paper_charts import build_published_errors_chart

METHOD_NAMES = {
    "default": Message("Ours"),
    "without_lulls": Message("Ours without the gaps between storms, as for uploads"),
    "five_statistics": Message("Ours with five basic statistics"),
    "triplot_tuned": Message("Published cross-plots, with k chosen on the other episodes"),
    "triplot_k6": Message("Published cross-plots, with the paper's k = 6"),
    "markov_tuned": Message("Published Markov model, with α chosen on the other episodes"),
    "markov_a0.8": Message("Published Markov model, with the paper's α = 0.8"),
    "majority": Message("Always the more common phase"),
}
CASE_NAMES = {"fifths": Message("Error on parts"), "episodes": Message("Error on whole episodes")}
# The title, the prefix of the method codes, the hyperparameter, and its value in the permutation test.
PUBLISHED_TABLES = (
    (Message("Table 1: cross-plots"), "triplot_k", "k", "6"),
    (Message("Table 2: Markov"), "markov_a", "α", "0.8"),
)


def show_tab() -> None:
    """Show the classifiers' error rates, and the reproduction of the paper's two tables."""
    scores = load_bundled_scores("enso")
    values = scores.set_index(["method", "case", "metric"])["value"]
    errors = values.xs("error", level="metric").unstack()
    st.markdown(
        tr(
            "Each of {count:.0f} episodes of the ONI is held out in turn, and classified both whole and in "
            "five parts. Our classifier names the wrong phase for **{episode_error:.1%}** of the episodes, "
            "and for **{part_error:.1%}** of the parts (standard error {error:.1%}). When it may answer "
            "*neutral or unclear*, it does so for {unclear:.0%} of the episodes and {neutral:.0%} of the "
            "neutral periods.",
            count=values["majority", "episodes", "cases"],
            episode_error=errors.at["default", "episodes"],
            part_error=errors.at["default", "fifths"],
            error=values["default", "fifths", "standard_error"],
            unclear=values["default", "episodes", "unclear"],
            neutral=values["default", "neutral_spells", "unclear"],
        )
    )
    table = pd.DataFrame({tr("Method"): [str(name) for name in METHOD_NAMES.values()]})
    for case, name in CASE_NAMES.items():
        table[str(name)] = errors.loc[list(METHOD_NAMES), case].map("{:.1%}".format).to_numpy()
    st.table(table, hide_index=True)

    st.markdown(
        tr(
            "**The paper's own test** uses its 12 episodes in 60 parts. We use the storm's motion as the "
            "steering wind."
        )
    )
    for column, (title, prefix, setting, best_value) in zip(st.columns(2), PUBLISHED_TABLES, strict=True):
        with column:
            show_chart(
                build_published_errors_chart(errors, prefix, setting, str(title)), f"ENSO {title.template}"
            )
            st.caption(
                tr(
                    "At {setting} = {best}, the paper's best, a permutation test gives p = {ten_fold:.2f} "
                    "ten-fold, and p = {episode_out:.2f} with an episode held out.",
                    setting=setting,
                    best=best_value,
                    ten_fold=values[prefix + best_value, "paper_ten_fold", "p_value"],
                    episode_out=values[prefix + best_value, "paper_episode_out", "p_value"],
                )
            )
    show_csv_button(tr("All ENSO scores as CSV"), "ENSO scores", lambda: scores)
