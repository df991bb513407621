"""Locations of the bundled assets and of the user's data."""

import os
from pathlib import Path

import platformdirs

ROOT = Path(__file__).parents[1]
ASSETS = ROOT / "assets"


def get_state_directory() -> Path:
    """Return the dashboard's directory for user input: `TYPHOONFLOW_KEPT`, or else the OS default."""
    return Path(os.environ.get("TYPHOONFLOW_KEPT") or platformdirs.user_state_dir("typhoonflow"))


def get_data_directory() -> Path:
    """Return `TYPHOONFLOW_DATA`, or else the user's cache directory. It may be absent or read-only."""
    return Path(os.environ.get("TYPHOONFLOW_DATA") or platformdirs.user_cache_dir("typhoonflow"))
