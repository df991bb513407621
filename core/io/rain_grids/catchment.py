"""Average rain grids over a catchment, and merge them into one hourly forecast."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...arrays import HOUR, Ints
from ...errors import InputError
from ...geo import apply_offset_km
from ...language import Message
from ...records.site import Site
from ...times import format_iso_minute
from ..gauges.periods import resample_rain_hourly
from ..tables.report import ParseReport
from .reader import GRID_LAT_BOUNDS, GRID_LON_BOUNDS, GRID_SIZE, RainGrid, has_rain_grids, read_rain_grids

# From WGS84 to TWD67 in Taiwan (Jacobson, jidanni.org/geo/taiwan_datums). A cell is 5 km wide.
TWD67_EAST_KM, TWD67_NORTH_KM = -0.828, 0.207
DIAMETER_SAMPLE_COUNT = 101
MIN_VALID_AREA_FRACTION = 0.5  # assumed
GRID_OPTIONS_UNUSED = Message(
    "The read options are not used, because a rain grid states its times and units."
)


@dataclass(frozen=True, eq=False)
class CatchmentRain:
    """A catchment's rain in mm by UTC hour ending, and the issue time of the newest grid in it."""

    rain_mm: pd.Series
    issue_time: np.datetime64

    def merge(self, other: "CatchmentRain") -> "CatchmentRain":
        """Combine the hours of both. The later issue takes precedence, and in a tie `other` does.

        Hours that had ended by the later issue time are dropped, such as those of a previous storm.
        """
        older, newer = (other, self) if other.issue_time < self.issue_time else (self, other)
        is_current = (older.rain_mm.index > newer.issue_time) | (older.issue_time == newer.issue_time)
        return CatchmentRain(newer.rain_mm.combine_first(older.rain_mm[is_current]), newer.issue_time)

    def to_table(self) -> pd.DataFrame:
        """Return the rain as a forecast with the single member `rain_mm`."""
        return self.rain_mm.to_frame("rain_mm").rename_axis("time")


def find_catchment_cells(site: Site) -> tuple[Ints, Ints] | None:
    """Return the grid row and column of evenly spaced points of the catchment; `None` if any is off the grid.

    The catchment is taken as the circle of its area around its centre.
    """
    east, north = np.meshgrid(*[np.linspace(-1, 1, DIAMETER_SAMPLE_COUNT)] * 2)
    is_inside, radius_km = np.hypot(east, north) <= 1, np.sqrt(site.area_km2 / np.pi)
    lat, lon = apply_offset_km(
        site.lat,
        site.lon,
        radius_km * east[is_inside] + TWD67_EAST_KM,
        radius_km * north[is_inside] + TWD67_NORTH_KM,
    )
    rows, columns = (
        np.rint((degrees - first) / (last - first) * (GRID_SIZE - 1)).astype(np.int64)
        for degrees, (first, last) in ((lat, GRID_LAT_BOUNDS), (lon, GRID_LON_BOUNDS))
    )
    is_on_grid = min(rows.min(), columns.min()) >= 0 and max(rows.max(), columns.max()) < GRID_SIZE
    return (rows, columns) if is_on_grid else None


def describe_off_grid_site(site: Site) -> Message:
    """Return the message that `find_catchment_cells` finds no cells for `site`."""
    return Message(
        "CWA's rain grids do not cover the catchment of {reservoir}.", "off_rain_grid", reservoir=site.name
    )


def average_rain_grids(
    grids: Iterable[RainGrid], site: Site, report: ParseReport, earlier: CatchmentRain | None = None
) -> CatchmentRain:
    """Average `grids` over the catchment of `site`, and merge them with each other and with `earlier`.

    Each total is spread evenly over its period. An hour that no grid covers has no value, and `report`
    records such gaps and the unused grids. Raises `InputError` if no grid has values for the catchment.
    """
    if (cells := find_catchment_cells(site)) is None:
        message = describe_off_grid_site(site)
        raise InputError(message.template, **message.values)
    periods = []
    for grid in sorted(grids, key=lambda grid: grid.issue_time):
        values_mm = grid.rain_mm[cells]
        if np.isfinite(values_mm).mean() >= MIN_VALID_AREA_FRACTION:
            periods.append(_spread_over_hours(grid, float(np.nanmean(values_mm))))
        else:
            message = Message(
                "The rain grid from {time} UTC is not used: it has no values for the catchment."
            )
            report.add_repair(message.with_values(time=format_iso_minute(grid.start)))
    if not periods:
        raise InputError(
            "The rain grids have no values for the catchment of {reservoir}.", reservoir=site.name
        )
    rain = earlier or periods[0]
    for period in periods:
        rain = rain.merge(period)
    _report_merge(periods, rain, site, report)
    return rain


def read_rain_grid_files(
    files: Sequence[tuple[str, bytes]], site: Site, report: ParseReport, at: np.datetime64 | None = None
) -> pd.DataFrame:
    """Return the hourly rain over `site` from `files`, as (name, content). Each must hold rain grids.

    Grids that were issued after `at` are excluded, unless all were.
    """
    grids: list[RainGrid] = []
    for name, data in files:
        if not has_rain_grids(data):
            raise InputError(
                "{name} is not one of CWA's rain grids. Only those can be combined into one rain forecast.",
                name=name,
            )
        try:
            parse_result = read_rain_grids(data)
        except InputError as error:
            raise InputError("{name}: {reason}", name=name, reason=error.message) from None
        grids += parse_result.grids
        report.merge(parse_result.report)
    available = [grid for grid in grids if at is None or grid.issue_time <= at]
    if not available:
        report.add_repair(Message("The rain grids were issued after the time of this forecast."))
    elif len(available) < len(grids):
        message = Message(
            "Rain grids not used, because they were issued after the time of this forecast: {count}."
        )
        report.add_repair(message.with_values(count=len(grids) - len(available)))
    return average_rain_grids(available or grids, site, report).to_table()


def _spread_over_hours(grid: RainGrid, total_mm: float) -> CatchmentRain:
    period = pd.MultiIndex.from_arrays([[grid.start], [grid.end]], names=["start", "end"])
    hourly = resample_rain_hourly(pd.DataFrame({"rain_mm": [total_mm]}, period))
    return CatchmentRain(hourly["rain_mm"], grid.issue_time)


def _report_merge(periods: list[CatchmentRain], rain: CatchmentRain, site: Site, report: ParseReport) -> None:
    """Add the source of `rain` to `report`, with the `periods` of older issues and the hours without rain."""
    source = Message(
        "CWA's grids issued at {time} UTC, averaged over {area:,.0f} km² around the centre of {reservoir}'s "
        "catchment",
        time=format_iso_minute(rain.issue_time),
        area=site.area_km2,
        reservoir=site.name,
    )
    report.add_fact(Message("Rain"), source)
    older = [period for period in periods if period.issue_time < rain.issue_time]
    if older:
        report.add_repair(
            Message(
                "Rain grids from before the issue of {time} UTC: {count}. They are used only for later hours "
                "that it lacks.",
                time=format_iso_minute(rain.issue_time),
                count=len(older),
            )
        )
    times = rain.rain_mm.index.to_numpy()
    if missing_count := int((times[-1] - times[0]) // HOUR) + 1 - len(times):
        message = Message("Hours between the rain grids, whose rain is estimated from the track: {hours}.")
        report.add_repair(message.with_values(hours=missing_count))
