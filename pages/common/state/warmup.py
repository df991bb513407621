"""Preload slow imports and shared data in a background thread at server start. No user data is loaded."""

import importlib
import pkgutil
import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from core.errors import InputError
from core.io.archives import load_archive
from core.reservoir.gauge_records import load_reservoir_records
from core.reservoir.reservoir import load_bundled_reservoir
from core.times import TAIWAN_DISPLAY_ZONE
from core.workspace.scenario import Scenario
from core.workspace.views import get_initial_view_params
from pages import sections
from pages.common.state.allocator import configure_single_arena
from pages.common.state.session import DEFAULT_STORM_ID

FIRST_RENDER_DELAY_S = 2  # The first client's browser may need the same CPU cores to render the first page.

_FIRST_PAGE_LOCK = threading.Lock()
_FIRST_PAGE_REQUESTED = threading.Event()


@asynccontextmanager
async def start_warmup(_: object) -> AsyncIterator[None]:
    """ASGI lifespan handler that configures the allocator and starts the warm-up thread."""
    configure_single_arena()
    threading.Thread(target=_preload_resources, daemon=True).start()
    yield


def wait_for_warmup() -> None:
    """Block until the first page's data is preloaded, so that two threads do not load it concurrently."""
    with _FIRST_PAGE_LOCK:
        _FIRST_PAGE_REQUESTED.set()


def _preload_resources() -> None:
    with _FIRST_PAGE_LOCK:  # while the browser loads its scripts
        from core.reporting.charts.forecast import build_scenario_deck
        from core.reporting.charts.hydrograph import build_inflow_chart
        from core.reporting.charts.maps import encode_land_json

        storm, reservoir = load_archive().by_id[DEFAULT_STORM_ID], load_bundled_reservoir()
        settings: dict[str, Any] = get_initial_view_params(storm, reservoir) | {"rain_mm": "measured"}
        scenario = Scenario(storm, reservoir=reservoir, **settings)
        build_scenario_deck(scenario, TAIWAN_DISPLAY_ZONE)
        build_inflow_chart(scenario, TAIWAN_DISPLAY_ZONE)
        encode_land_json()
    _FIRST_PAGE_REQUESTED.wait()
    time.sleep(FIRST_RENDER_DELAY_S)
    scenario.analogs()  # compiles the DTW kernel
    with suppress(InputError):
        load_reservoir_records(scenario.reservoir)
    for module in pkgutil.walk_packages(sections.__path__, f"{sections.__name__}."):
        importlib.import_module(module.name)
