"""The ENSO page: how typhoon tracks and floods differ between El Niño and La Niña."""

from importlib import import_module

import streamlit as st

from core.enso.episodes import ENSO_INDICES, ONI, get_phases
from core.io.archives import ARCHIVE_KEYS
from core.language import join_sentences, tr
from core.reporting.names import format_storm_name
from core.reporting.text.enso import format_enso_index_name, format_genesis_phase
from core.tracks.embedded import load_embedded_archive
from pages.common.state import session, view
from pages.common.widgets.text import escape_markdown, show_page_header

# Each is a module of pages/sections/enso, and is imported when its tab first opens.
SECTIONS = {
    "tracks": tr("Tracks"),
    "effects": tr("Taiwan and floods"),
    "classify": tr("Classify"),
    "triplots": tr("Tri-plots"),
    "isomap": tr("Markov and Isomap"),
}

scenario = session.get_scenario()
# A custom archive may not span the episodes, so it is not used here. The Classify tab accepts uploads.
archive = scenario.archive if scenario.archive.key in ARCHIVE_KEYS else load_embedded_archive()
enso_index = view.bind_choice(
    st.sidebar.segmented_control,
    tr("NOAA's index"),
    ENSO_INDICES,
    "index",
    ONI,
    format_func=format_enso_index_name,
    required=True,
    help=tr(
        "The ONI is the sea surface temperature anomaly of the central Pacific. The Relative ONI subtracts "
        "the warming of the whole tropics, and NOAA has named episodes by it since February 2026. The "
        "other pages use the ONI."
    ),
)
phase = get_phases(scenario.storm.time[:1], enso_index)[0]
introduction = tr("Typhoon tracks differ between the warm and the cold phase of the Pacific.")
phase_text = format_genesis_phase(escape_markdown(format_storm_name(scenario.storm)), phase, enso_index)
show_page_header(tr("El Niño and La Niña"), join_sentences([introduction, phase_text]))
for code, tab in view.bind_tabs(SECTIONS).items():
    if tab.open:
        with tab:
            import_module(f"pages.sections.enso.{code}").show_tab(archive, enso_index)
