"""What is needed to follow another storm in a watch of its own."""

from ...tracks.merging import is_same_storm
from ...tracks.track import Track
from ..settings import SETTINGS
from ..workspace import RESERVOIR_PARAMETER, Workspace

_RESERVOIR_PARAMETERS = {
    RESERVOIR_PARAMETER,
    *(setting.parameter for setting in SETTINGS.values() if setting.scope == "reservoir"),
}


def get_reservoir_settings(workspace: Workspace) -> dict[str, str]:
    """Return the text of the settings that hold for any storm: the reservoir, its limits and thresholds."""
    raw_settings = workspace.get_raw_settings()
    return {parameter: text for parameter, text in raw_settings.items() if parameter in _RESERVOIR_PARAMETERS}


def is_watch_of(workspace: Workspace, storm: Track, reservoir_key: str) -> bool:
    """Return whether `workspace` follows `storm` at the reservoir `reservoir_key`."""
    followed = workspace.log.storm
    return (
        workspace.reservoir_key == reservoir_key and followed is not None and is_same_storm(followed, storm)
    )
