"""Compare two scenarios, to find the stages whose cached results cannot be reused."""

from typing import Any

import pandas as pd

from ..tracks.track import Track
from .declaration import Stage
from .settings import SETTINGS, Settings

# The first stage that each field of a scenario invalidates.
_STAGE_BY_FIELD: dict[str, Stage] = {
    **{name: setting.stage for name, setting in SETTINGS.items()},
    "storm": "track",
    "reservoir": "track",
    "readings": "track",
    "confirmed_readings": "track",
    "rain_forecast": "inflow",
    "rain_entries": "inflow",
}


def find_changed_stages(scenario: Settings, other: Settings) -> set[Stage]:
    """Return the stage of each setting or data field that differs between two scenarios."""
    return {
        stage
        for name, stage in _STAGE_BY_FIELD.items()
        if not _is_equal(getattr(scenario, name), getattr(other, name))
    }


def _is_equal(value: Any, other: Any) -> bool:
    if value is other or value is None or other is None:
        return value is other
    if isinstance(value, Track):
        return bool(value.fingerprint == other.fingerprint)
    return bool(value.equals(other) if isinstance(value, pd.DataFrame) else value == other)
