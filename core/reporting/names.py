"""Localised names of storms, reservoirs and data sources. Use them for display only, never as keys."""

from functools import cache

from ..language import CHINESE, Message, get_language
from ..tracks.embedded import load_embedded_archive
from ..tracks.track import Track

_TRANSLATABLE_NAMES = {
    name.template: name
    for name in (
        Message("Shihmen"),
        Message("Feitsui"),
        Message("Water Resources Agency, Taiwan"),
        Message("the user's records"),
    )
}


def format_storm_name(track: Track) -> str:
    """Return a name such as "Soudelor 2015" or "蘇迪勒 2015".

    It may be user-supplied, so escape it for markup.
    """
    if track.name_zh and get_language() == CHINESE:
        return f"{track.name_zh} {track.season}"
    return track.label


def translate_storm_label(label: str) -> str:
    """Return `format_storm_name` for the storm with this English `label`, as stored in score tables."""
    if get_language() != CHINESE:
        return label
    track = _index_embedded_tracks().get(label)
    return label if track is None else format_storm_name(track)


@cache
def _index_embedded_tracks() -> dict[str, Track]:
    return {track.label: track for track in load_embedded_archive().tracks if track.name}


def format_bilingual_name(track: Track) -> str:
    """Return `format_storm_name`, with the name in the other language too if there is one."""
    if not track.name or track.name_zh in ("", track.name):
        return format_storm_name(track)
    if get_language() == CHINESE:
        return f"{track.name_zh}（{track.name}）{track.season}"
    return f"{track.label} {track.name_zh}"


def translate_name(name: str) -> str:
    """Translate the name of a bundled reservoir or gauge operator. A user-defined `name` is unchanged."""
    return str(_TRANSLATABLE_NAMES.get(name, name))
