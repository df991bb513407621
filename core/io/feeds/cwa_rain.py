"""CWA's official rain forecast: eight 6-hour grids, which it issues during land warnings."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from ...arrays import HOUR
from ...errors import InputError
from ...language import Message
from ...records.site import Site
from ...times import format_iso_minute, read_wall_clock
from ..rain_grids.catchment import describe_off_grid_site, find_catchment_cells
from ..rain_grids.reader import (
    MAX_ISSUE_AGE_H,
    RainGrid,
    RainGridParseResult,
    has_rain_grids,
    parse_rain_grid,
)
from .fetching import FeedError, build_format_error, fetch_feed

CWA_RAIN = "CWA QPF"  # quantitative precipitation forecast
CWA_RAIN_URL = "https://cwaopendata.s3.ap-northeast-1.amazonaws.com/Forecast"
GRID_FILE_NAMES = tuple(f"F-C0041-{number:03}.json" for number in range(1, 9))
MAX_ISSUE_LEAD_H = 3  # assumed: a later issue time is not explained by an error of the wall clock


def fetch_rain_grids(site: Site) -> RainGridParseResult | Message:
    """Fetch the current grids, or return the reason why there are none for `site`, which is not a failure.

    Old grids stay on the server, so the first and the last are fetched before the others. The report names
    each grid that is missing or old. Raises `FeedError` if neither of those two can be read.
    """
    if find_catchment_cells(site) is None:
        return describe_off_grid_site(site)
    first_name, *middle_names, last_name = GRID_FILE_NAMES
    outcomes = _fetch_grids([first_name, last_name])
    probes = [outcome for outcome in outcomes.values() if isinstance(outcome, RainGrid)]
    if isinstance(first_error := outcomes[first_name], InputError) and not probes:
        raise FeedError(first_error.message.template, **first_error.message.values)
    if not any(map(_is_current, probes)):
        return Message(
            "CWA has no current rain forecast. Its grids are from {time}.",
            "rain_grids_not_current",
            time=max(grid.issue_time for grid in probes),
        )

    result = RainGridParseResult([])
    for name, outcome in sorted((outcomes | _fetch_grids(middle_names)).items()):
        if isinstance(outcome, InputError):
            result.report.with_part(name).add_repair(outcome.message)
        elif _is_current(outcome):
            result.grids.append(outcome)
        else:
            message = Message("It is not used, because it was issued at {time} UTC.")
            result.report.with_part(name).add_repair(
                message.with_values(time=format_iso_minute(outcome.issue_time))
            )
    return result


def _fetch_grids(names: Iterable[str]) -> dict[str, RainGrid | InputError]:
    """Fetch the files `names` concurrently, and return the grid or the error of each."""
    with ThreadPoolExecutor(len(GRID_FILE_NAMES)) as pool:
        futures = {name: pool.submit(_fetch_grid, name) for name in names}
    return {name: future.result() for name, future in futures.items()}


def _fetch_grid(name: str) -> RainGrid | InputError:
    directory_url = os.environ.get("TYPHOONFLOW_CWA_RAIN_URL") or CWA_RAIN_URL
    try:
        body = fetch_feed(CWA_RAIN, f"{directory_url.rstrip('/')}/{name}", allow_legacy_root=True)
        return parse_rain_grid(body) if has_rain_grids(body) else build_format_error(CWA_RAIN)
    except InputError as error:
        return error


def _is_current(grid: RainGrid) -> bool:
    return bool(-MAX_ISSUE_LEAD_H <= (read_wall_clock() - grid.issue_time) / HOUR <= MAX_ISSUE_AGE_H)
