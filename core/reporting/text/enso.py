"""Display names of ENSO phases, episodes and indices, and text that compares the phases."""

import pandas as pd

from ...arrays import Floats
from ...enso.episodes import EL_NINO, LA_NINA, NEUTRAL, ONI, RELATIVE_ONI, UNKNOWN
from ...enso.groups import StormGroup
from ...language import Message, join_sentences, tr

PHASE_NAMES = {
    EL_NINO: Message("El Niño"),
    NEUTRAL: Message("Neutral"),
    LA_NINA: Message("La Niña"),
    UNKNOWN: Message("Unknown"),
}
_INDEX_NAMES = {ONI: Message("ONI"), RELATIVE_ONI: Message("Relative ONI")}
_EPISODE_CREDITS = {
    ONI: Message("Episodes from NOAA's Oceanic Niño Index (ONI)"),
    RELATIVE_ONI: Message("Episodes from NOAA's Relative Oceanic Niño Index (Relative ONI)"),
}
FEATURE_NAMES = {
    "lon": Message("Longitude"),
    "lat": Message("Latitude"),
    "pressure_hpa": Message("Pressure"),
    "u_ms": Message("Steering u"),
    "v_ms": Message("Steering v"),
    "land_km": Message("Distance to land"),
}


def format_phase_name(phase: str) -> str:
    """Translate `phase`, which is one of `PHASES` or `UNKNOWN`."""
    return str(PHASE_NAMES[phase])


def format_enso_index_name(enso_index: str) -> str:
    """Return the display name of `enso_index`: the ONI or the Relative ONI."""
    return str(_INDEX_NAMES[enso_index])


def format_episode_name(group: StormGroup) -> str:
    """Return a name such as "El Niño 1986-88", with the part number if `group` is a part of an episode."""
    fields = {"phase": format_phase_name(group.episode.phase), "years": group.episode.years}
    if group.part is None:
        return tr("{phase} {years}", **fields)
    return tr("{phase} {years}, part {part}", part=group.part, **fields)


def format_episodes_credit(enso_index: str) -> str:
    """Return the data credit for the episodes of `enso_index`."""
    return str(_EPISODE_CREDITS[enso_index])


def format_steering_credit(has_wind_files: bool) -> str:
    """Return the data credit for the steering wind: uploaded files, or the storm's motion."""
    if has_wind_files:
        return tr("Steering wind: your 300 hPa files")
    return tr("Steering wind: the storm's own motion")


def format_genesis_phase(storm_label: str, phase: str, enso_index: str) -> str:
    """State the ENSO phase at a storm's genesis, in Markdown. The caller must escape `storm_label`."""
    fields = {"storm": storm_label, "index": format_enso_index_name(enso_index)}
    if phase == UNKNOWN:
        return tr("{storm} formed outside the years that our copy of the {index} covers.", **fields)
    return tr(
        "By the {index}, the phase was **{phase}** when {storm} formed.",
        phase=format_phase_name(phase),
        **fields,
    )


def format_genesis_shift(el_nino_points: Floats, la_nina_points: Floats) -> str:
    """State the offset between the phases' mean genesis points. Each array has a (lat, lon) row per storm."""
    north_deg, east_deg = el_nino_points.mean(axis=0) - la_nina_points.mean(axis=0)
    return tr(
        "On average these {el_nino} El Niño storms formed **{east:.0f}° further {east_or_west}** and "
        "**{north:.0f}° further {north_or_south}** than these {la_nina} La Niña storms.",
        el_nino=len(el_nino_points),
        la_nina=len(la_nina_points),
        east=abs(east_deg),
        north=abs(north_deg),
        east_or_west=tr("east") if east_deg > 0 else tr("west"),
        north_or_south=tr("north") if north_deg > 0 else tr("south"),
    )


def format_storms_per_season(by_phase: pd.DataFrame, has_overlap: bool) -> str:
    """Compare the phases' storms per season near Taiwan. `has_overlap` is whether their intervals overlap."""
    comparison = tr(
        "An El Niño season has brought **{el_nino:.1f}** storms near Taiwan, and a La Niña season "
        "**{la_nina:.1f}**.",
        el_nino=by_phase.at[EL_NINO, "value"],
        la_nina=by_phase.at[LA_NINA, "value"],
    )
    return join_sentences([comparison, _format_significance(has_overlap)])


def format_flood_percent(by_phase: pd.DataFrame, has_overlap: bool, reservoir_name: str) -> str:
    """Compare the phases' percentages of storms that caused a flood, in Markdown.

    `has_overlap` is whether their intervals overlap. The caller must escape `reservoir_name`.
    """
    comparison = tr(
        "In El Niño, **{el_nino:.0f}%** of the passing storms brought a flood to {reservoir}. In La Niña, "
        "**{la_nina:.0f}%** did.",
        el_nino=by_phase.at[EL_NINO, "value"],
        la_nina=by_phase.at[LA_NINA, "value"],
        reservoir=reservoir_name,
    )
    return join_sentences([comparison, _format_significance(has_overlap)])


def _format_significance(has_overlap: bool) -> str:
    if has_overlap:
        return tr("The intervals overlap. With so few cases, the difference could be due to chance.")
    return tr("The intervals do not overlap, so the difference is unlikely to be due to chance.")
