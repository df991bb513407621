"""The Tracks tab: maps of each phase's tracks, and a timeline of the episodes."""

import streamlit as st

from core.enso.episodes import EL_NINO, LA_NINA
from core.enso.groups import StormGroup, list_episode_groups
from core.enso.phase_comparison import get_genesis_points
from core.language import Message, join_sentences, tr
from core.reporting.text.enso import (
    format_episode_name,
    format_episodes_credit,
    format_genesis_shift,
    format_phase_name,
)
from core.tracks.archive import Archive
from pages.common.state import view
from pages.common.widgets.charts import show_chart
from pages.common.widgets.text import show_method_expander
from pages.sections.enso.charts import (
    build_density_chart,
    build_episode_timeline_chart,
    build_episode_tracks_chart,
    build_genesis_chart,
)

MAPS = {
    "density": (Message("Density"), build_density_chart),
    "genesis": (Message("Genesis"), build_genesis_chart),
    "tracks": (Message("Tracks"), build_episode_tracks_chart),
}
PHASE_PARAMETERS = {EL_NINO: "warm", LA_NINA: "cold"}
ALL_EPISODES = "all"


def show_tab(archive: Archive, enso_index: str) -> None:
    """Show the selected map for the selected episodes, and the clickable timeline."""
    groups = list_episode_groups(archive, enso_index)
    with st.sidebar:
        map_kind = view.bind_choice(
            st.segmented_control,
            tr("Map"),
            MAPS,
            "map",
            "density",
            format_func=lambda code: str(MAPS[code][0]),
            required=True,
        )
        selected = {phase: _select_episodes(phase, groups) for phase in PHASE_PARAMETERS}
    tracks = {
        phase: [track for group in phase_groups for track in group.tracks]
        for phase, phase_groups in selected.items()
    }
    shift_text = format_genesis_shift(
        get_genesis_points(tracks[EL_NINO]), get_genesis_points(tracks[LA_NINA])
    )
    st.markdown(join_sentences([shift_text, tr("Click an episode on the timeline to see it alone.")]))

    el_nino_label, la_nina_label = (
        _format_selection(phase, phase_groups) for phase, phase_groups in selected.items()
    )
    selection_label = tr("{el_nino} against {la_nina}", el_nino=el_nino_label, la_nina=la_nina_label)
    selection_code = " ".join(
        phase_groups[0].label if len(phase_groups) == 1 else f"all {phase}"
        for phase, phase_groups in selected.items()
    )
    _, build_map_chart = MAPS[map_kind]
    credit = tr(". ").join([archive.credit, format_episodes_credit(enso_index)])
    chart = build_map_chart(tracks, selection_label, credit)
    show_chart(chart, f"ENSO {map_kind} {selection_code} {enso_index}")
    # A new key for each selection resets Plotly's selection state, which would dim the other phase.
    key = f"enso timeline {selection_code} {enso_index}"
    timeline = build_episode_timeline_chart(groups, selected[EL_NINO] + selected[LA_NINA], enso_index)
    show_chart(
        timeline,
        f"ENSO episodes {enso_index}",
        key=key,
        on_select=lambda: _toggle_clicked_episodes(key),
        selection_mode="points",
    )

    with show_method_expander():
        st.latex(
            r"\Delta = 100 \left( \frac{n_\text{El Niño}}{N_\text{El Niño}} "
            r"- \frac{n_\text{La Niña}}{N_\text{La Niña}} \right)"
        )
        st.markdown(
            tr(
                "The **Oceanic Niño Index (ONI)** is the three-month mean sea surface temperature anomaly "
                "of the central Pacific. The **Relative ONI** compares it with the whole tropics instead. "
                "Five such seasons in a row at +0.5 °C or more are an **El Niño**, and at -0.5 °C or less "
                "a **La Niña**. A storm belongs to the episode in which it formed.\n\nThe density map shows "
                "$\\Delta$, where $n$ of a phase's $N$ storms crossed the cell. In El Niño the warmest "
                "water moves east. Storms then form further from land, and have more ocean to grow over."
            )
        )


def _select_episodes(phase: str, groups: list[StormGroup]) -> list[StormGroup]:
    groups_by_label = {group.label: group for group in groups if group.episode.phase == phase}
    label = view.bind_choice(
        st.selectbox,
        format_phase_name(phase),
        [ALL_EPISODES, *groups_by_label],
        PHASE_PARAMETERS[phase],
        ALL_EPISODES,
        format_func=lambda label: (
            tr("All episodes") if label == ALL_EPISODES else format_episode_name(groups_by_label[label])
        ),
    )
    return list(groups_by_label.values()) if label == ALL_EPISODES else [groups_by_label[label]]


def _format_selection(phase: str, groups: list[StormGroup]) -> str:
    if len(groups) == 1:
        return format_episode_name(groups[0])
    return tr("every {phase}", phase=format_phase_name(phase))


def _toggle_clicked_episodes(key: str) -> None:
    for point in st.session_state[key].selection.points:
        parameter, label = list(PHASE_PARAMETERS.values())[point["curve_number"]], point["customdata"][0]
        view.set_param(parameter, None if view.get_param(parameter) == label else label)
