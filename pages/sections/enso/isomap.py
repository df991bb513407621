"""The tab for the ENSO paper's classifiers: a distance measure, Isomap, and the smooth SVM."""

from collections.abc import Mapping
from dataclasses import dataclass

import streamlit as st

from core.arrays import Floats
from core.enso.episodes import EL_NINO, LA_NINA
from core.enso.groups import (
    PARTS_PER_EPISODE,
    StormGroup,
    is_warm,
    list_episode_groups,
    list_published_groups,
    split_into_parts,
)
from core.language import tr
from core.published.enso_triplots.isomap import ISOMAP_DIMENSIONS, compute_isomap
from core.published.enso_triplots.markov import (
    PUBLISHED_ALPHA,
    PUBLISHED_THRESHOLD_DEG,
    compute_markov_distances,
    compute_motion_changes,
)
from core.published.enso_triplots.ssvm import fit_ssvm
from core.published.enso_triplots.validation import (
    MARKOV_NEIGHBOURS,
    TRIPLOT_NEIGHBOURS,
    compute_majority_error,
    compute_protocol_errors,
)
from core.reporting.text.enso import format_episodes_credit
from core.tracks.archive import Archive
from pages.common.state import view
from pages.common.widgets.charts import show_chart
from pages.common.widgets.text import show_method_expander
from pages.sections.enso import features
from pages.sections.enso.paper_charts import (
    build_distance_matrix_chart,
    build_isomap_chart,
    build_motion_changes_chart,
)

THRESHOLDS_DEG = (0.2, 0.3, 0.5, 1.0, 2.0, 5.0, PUBLISHED_THRESHOLD_DEG)
MAX_NEIGHBOURS = 15


@dataclass(frozen=True)
class DistanceMatrix:
    """The pairwise distances between the `parts` of the episodes `groups`, and the labels of their charts."""

    groups: list[StormGroup]
    parts: list[StormGroup]
    values: Floats
    settings_label: str
    credit: str
    file_suffix: str


def show_tab(archive: Archive, enso_index: str) -> None:
    """Show the Isomap embedding, the distance matrix and the SVM's errors for the selected settings."""
    measure = _select_option(
        tr("Distance"), "distance", {"markov": tr("Markov"), "cross-plot": tr("Cross-plot")}
    )
    episodes = _select_option(tr("Episodes"), "episodes", {"paper": tr("The paper's"), "all": tr("All")})
    list_groups = list_published_groups if episodes == "paper" else list_episode_groups
    groups = list_groups(archive, enso_index)
    neighbour_count = _select_neighbour_count(measure)
    dimension_count = int(_select_option(tr("Draw in"), "draw", {"2": tr("2-D"), "3": tr("3-D")}))
    credit = tr(". ").join([archive.credit, format_episodes_credit(enso_index)])
    if measure == "markov":
        alpha, threshold_deg = _select_markov_settings()
        matrix = _build_markov_matrix(groups, alpha, threshold_deg, credit)
    else:
        threshold_deg = PUBLISHED_THRESHOLD_DEG
        selection = features.select_features(archive, enso_index, groups, min_episodes_per_phase=2)
        matrix = _build_cross_plot_matrix(selection)
    episodes_suffix = f"{episodes} episodes {enso_index}"
    _show_embedding(matrix, neighbour_count, dimension_count, f"{matrix.file_suffix} {episodes_suffix}")
    _show_method_explanation(matrix.groups, threshold_deg, credit, episodes_suffix)


def _select_option(label: str, parameter: str, options: Mapping[str, str]) -> str:
    return view.bind_choice(
        st.sidebar.segmented_control,
        label,
        options,
        parameter,
        next(iter(options)),
        format_func=options.get,
        required=True,
    )


def _select_neighbour_count(measure: str) -> int:
    return view.bind_number(
        st.sidebar.slider,
        tr("Neighbours, k"),
        1,
        MAX_NEIGHBOURS,
        f"k_{measure}",
        MARKOV_NEIGHBOURS if measure == "markov" else TRIPLOT_NEIGHBOURS,
        help=tr("Isomap links each part to this many of its nearest."),
    )


def _select_markov_settings() -> tuple[float, float]:
    alpha = view.bind_number(
        st.sidebar.slider,
        tr("Weight of pace, α"),
        0.0,
        1.0,
        "alpha",
        PUBLISHED_ALPHA,
        step=0.1,
        format="%.1f",
        help=tr("1 compares only the changes of speed, and 0 only the changes of heading."),
    )
    threshold_deg = view.bind_choice(
        st.sidebar.select_slider,
        tr("Pace threshold, ° in 6 h"),
        THRESHOLDS_DEG,
        "pace_limit",
        PUBLISHED_THRESHOLD_DEG,
        help=tr("Larger changes of pace are ignored."),
    )
    return alpha, threshold_deg


def _build_markov_matrix(
    groups: list[StormGroup], alpha: float, threshold_deg: float, credit: str
) -> DistanceMatrix:
    parts = split_into_parts(groups)
    changes = [compute_motion_changes(part.tracks, threshold_deg) for part in parts]
    label = tr("Markov, α = {alpha:g}, pace threshold {limit:g}°", alpha=alpha, limit=threshold_deg)
    file_suffix = f"markov alpha {alpha:g} threshold {threshold_deg:g}"
    return DistanceMatrix(groups, parts, compute_markov_distances(changes, alpha), label, credit, file_suffix)


def _build_cross_plot_matrix(selection: features.FeatureSelection) -> DistanceMatrix:
    parts = split_into_parts(selection.groups)
    distances = selection.compute_box_counts(parts).compute_distances()
    file_suffix = f"cross-plot {selection.file_suffix}"
    return DistanceMatrix(selection.groups, parts, distances, tr("Cross-plot"), selection.credit, file_suffix)


def _show_embedding(
    matrix: DistanceMatrix, neighbour_count: int, dimension_count: int, file_suffix: str
) -> None:
    """Show the SVM's errors on the Isomap embedding of `matrix`, and the charts of both."""
    embedding = compute_isomap(matrix.values, neighbour_count)
    points = embedding.coordinates
    _show_errors(points, matrix.groups)
    if embedding.component_count > 1:
        st.info(
            tr(
                "With k = {k}, the neighbour graph has {components} connected components. They were joined "
                "by the shortest links between them. Raise k to avoid this.",
                k=neighbour_count,
                components=embedding.component_count,
            )
        )
    svm = fit_ssvm(points[:, :2], is_warm(matrix.parts)) if dimension_count == 2 else None
    embedding_column, matrix_column = st.columns(2)
    with embedding_column:
        label = f"{matrix.settings_label}, k = {neighbour_count}"
        chart = build_isomap_chart(points, matrix.parts, dimension_count, svm, label, matrix.credit)
        show_chart(chart, f"ENSO Isomap k {neighbour_count} {file_suffix}")
    with matrix_column:
        chart = build_distance_matrix_chart(matrix.values, matrix.parts, matrix.settings_label, matrix.credit)
        show_chart(chart, f"ENSO distances {file_suffix}")
    if svm is not None:
        st.caption(
            tr(
                "The shading is an SVM fitted to the two axes drawn. The errors use all {count} axes.",
                count=ISOMAP_DIMENSIONS,
            )
        )


def _show_errors(points: Floats, groups: list[StormGroup]) -> None:
    (training_error, ten_fold_error), (_, episode_out_error) = compute_protocol_errors(
        points, is_warm(groups)
    )
    st.markdown(
        tr(
            "Each episode is cut into {part_count} parts. With these settings, the smooth SVM gets "
            "**{error:.0%}** of the {count} parts wrong when it has not seen their episode. Always naming "
            "the more common phase gets {majority_error:.0%} wrong.",
            part_count=PARTS_PER_EPISODE,
            error=episode_out_error,
            count=len(points),
            majority_error=compute_majority_error(is_warm(groups)),
        ),
        help=tr(
            "If you try many settings and keep the best, its error will look too low. The Skill page avoids "
            "this."
        ),
    )
    with st.container(horizontal=True):
        for label, error, help_text in (
            (tr("Training error"), training_error, tr("The error on the parts used for training.")),
            (
                tr("Ten-fold error"),
                ten_fold_error,
                tr("The paper's test. It learns from other parts of the same episode."),
            ),
            (
                tr("Episode-out error"),
                episode_out_error,
                tr("The unbiased test: a whole episode is held out."),
            ),
        ):
            st.metric(label, f"{error:.2f}", help=help_text, width="stretch")


def _show_method_explanation(
    groups: list[StormGroup], threshold_deg: float, credit: str, file_suffix: str
) -> None:
    explanation = show_method_expander()
    if not explanation.open:
        return
    with explanation:
        st.latex(
            r"D = \frac{c(s_1|m_2)}{c(s_1|m_1)} + \frac{c(s_2|m_1)}{c(s_2|m_2)} - 2, \qquad "
            r"D_\text{target} = \alpha D_\text{pace} + (1 - \alpha) D_\text{heading}"
        )
        st.markdown(
            tr(
                "The **Markov model** $m$ of some tracks $s$ is a normal distribution of their changes of "
                "pace, or of heading. $c(s|m)$ is the code length of $s$ under $m$. So $D$ is the cost of "
                "coding with the wrong model. This is our reading of the paper's equation 7.\n\n**Isomap** "
                "links each part to its $k$ nearest, and places them so that distances along the links are "
                "preserved. The **smooth SVM** then fits a nonlinear boundary between the phases. If the "
                "two curves below are alike, the Markov distance cannot separate the phases."
            )
        )
        pace, heading = {}, {}
        for phase in (EL_NINO, LA_NINA):
            tracks = [track for group in groups if group.episode.phase == phase for track in group.tracks]
            changes = compute_motion_changes(tracks, threshold_deg)
            pace[phase], heading[phase] = changes.pace_deg, changes.heading_deg
        for column, quantity, values in zip(st.columns(2), ("pace", "heading"), (pace, heading), strict=True):
            with column:
                show_chart(
                    build_motion_changes_chart(values, quantity, credit),
                    f"ENSO changes of {quantity} {file_suffix}",
                )
