"""The Tri-plots tab: self-plots and cross-plots of the episodes."""

import streamlit as st

from core.enso.groups import StormGroup, list_episode_groups
from core.language import tr
from core.reporting.text.enso import format_episode_name
from core.tracks.archive import Archive
from pages.common.state import view
from pages.common.widgets.charts import show_chart
from pages.common.widgets.text import show_method_expander
from pages.sections.enso import features
from pages.sections.enso.paper_charts import build_self_plot_fits_chart, build_triplot_chart

# The ENSO paper discusses these two episodes as its extreme cases.
DEFAULT_FIRST_EPISODE, DEFAULT_SECOND_EPISODE = "El Niño 1986-88", "La Niña 1995-96"


def show_tab(archive: Archive, enso_index: str) -> None:
    """Show the tri-plot of two selected episodes, and the self-plot fits of all episodes."""
    selector_container = st.sidebar.container()
    selection = features.select_features(archive, enso_index, list_episode_groups(archive, enso_index))
    groups = selection.groups
    with selector_container:
        first_index = _select_episode_index(tr("First episode"), "first", groups, DEFAULT_FIRST_EPISODE)
        second_index = _select_episode_index(tr("Second episode"), "second", groups, DEFAULT_SECOND_EPISODE)
    counts = selection.compute_box_counts(groups)
    st.markdown(
        tr(
            "The fixes of {first} fill **{first_slope:.2f}** of the {dimensions} dimensions, and those of "
            "{second} fill **{second_slope:.2f}**. Their cross-plot has a slope of {slope:.2f}, and puts "
            "them **{distance:.2f}** apart.",
            first=format_episode_name(groups[first_index]),
            second=format_episode_name(groups[second_index]),
            first_slope=counts.compute_self_plot(first_index).slope,
            second_slope=counts.compute_self_plot(second_index).slope,
            dimensions=len(selection.features),
            slope=counts.compute_cross_plot(first_index, second_index).slope,
            distance=counts.compute_distances()[first_index, second_index],
        ),
        help=tr(
            "A self-plot's slope is the dimension of its points: 1 for a line and 2 for a plane. "
            "Equal sets are 0 apart."
        ),
    )
    triplot_column, fits_column = st.columns(2)
    with triplot_column:
        pair_label = f"{groups[first_index].label} {groups[second_index].label}"
        file_name = f"tri-plot {pair_label} {enso_index} {selection.file_suffix}"
        show_chart(
            build_triplot_chart(counts, groups, first_index, second_index, selection.credit), file_name
        )
    with fits_column:
        show_chart(
            build_self_plot_fits_chart(counts, groups, {first_index, second_index}, selection.credit),
            f"ENSO slopes {enso_index} {selection.file_suffix}",
        )

    with show_method_expander():
        st.latex(
            r"\text{Self}_A(r) = \log \sum_i \frac{C_{A,i}(C_{A,i} - 1)}{2}, \qquad "
            r"\text{Cross}_{A,B}(r) = \log \sum_i C_{A,i}\, C_{B,i}"
        )
        st.markdown(
            tr(
                "Every six-hourly fix is a point. Its coordinates are the chosen features, scaled from 0 to "
                "1. Lay a grid of side $r$ over the points, and let $C$ count the points of an episode in "
                "cell $i$. A **self-plot** counts the pairs of one episode that share a cell. A "
                "**cross-plot** counts the pairs with a point from each episode.\n\n"
                "Where the storms of two episodes went different ways, the cross-plot drops as $r$ shrinks. "
                "That drop is the distance that *Markov and Isomap* can map. The intercept mostly grows "
                "with the number of fixes, so long episodes lie high in the second chart."
            )
        )


def _select_episode_index(label: str, parameter: str, groups: list[StormGroup], preferred_label: str) -> int:
    """Show an episode selector, and return the index of the selection in `groups`."""
    groups_by_label = {group.label: group for group in groups}
    default = preferred_label if preferred_label in groups_by_label else groups[0].label
    selected_label = view.bind_choice(
        st.selectbox,
        label,
        groups_by_label,
        parameter,
        default,
        format_func=lambda group_label: format_episode_name(groups_by_label[group_label]),
    )
    return list(groups_by_label).index(selected_label)
