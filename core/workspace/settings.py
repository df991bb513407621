"""Every setting, declared once.

Validation, the command-line option, the URL parameter, the stored form, the widget and the line in the
briefing all derive from the declaration. `declaration.Setting` explains its arguments.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from ..enso.episodes import PHASES
from ..errors import InputError
from ..inflow.inputs import MAX_INFLOW_CMS, MAX_RAIN_TOTAL_MM
from ..language import Message
from ..records.quality.limits import MAX_HOURLY_RAIN_MM
from ..reservoir.planning_inputs import DEFAULT_FLOOD_QUANTILE
from .declaration import collect_settings, declare_setting
from .gauges import BLOCK_H
from .inflow_methods import INFLOW_METHODS

MAX_LEVEL_M = 9000  # above any land surface; `validation` applies the reservoir's own range
MAX_TABLE_ROWS = 200
MAX_NOTE_LENGTH = 1000  # fits the one-page briefing

Flow = Annotated[float, Meta(ge=0, le=MAX_INFLOW_CMS)]
PositiveFlow = Annotated[float, Meta(ge=1, le=MAX_INFLOW_CMS)]
Level = Annotated[float, Meta(ge=0, le=MAX_LEVEL_M)]
RainTotal = Annotated[float, Meta(ge=0, le=MAX_RAIN_TOTAL_MM)]
BlockRain = Annotated[float, Meta(ge=0, le=MAX_HOURLY_RAIN_MM * BLOCK_H)]
Factor = Annotated[float, Meta(ge=0.5, le=2)]
_ROWS = Meta(max_length=MAX_TABLE_ROWS)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Settings:
    """The settings of a scenario. Times are UTC. docs/python.md describes each for users."""

    # fmt: off
    at: np.datetime64 | None = declare_setting(
        None, "at", Message("Now"), "view", "track",
        "now, in UTC unless it has an offset (default: the newest input)", null_text="latest",
    )
    mode: Literal["forecast", "replay"] | None = declare_setting(
        None, "mode", Message("Mode"), "view", "track",
        "default: forecast, but replay for a past storm with no --at",
    )
    reveal: bool = declare_setting(
        False, "reveal", Message("Show what happened"), "view", "report", "show what happened after now",
    )
    agency: Annotated[str, Meta(max_length=200)] | None = declare_setting(
        None, "agency", Message("Official forecast"), "storm", "track",
        "the agency whose forecast to use (default: the agencies' consensus)",
    )

    analog_count: Annotated[int, Meta(ge=1, le=100_000)] = declare_setting(
        10, "analogs", Message("Analogs"), "user", "analogs", "the number of analogs (default: 10)",
    )
    analog_method: Literal["default", "paper", "ahead"] = declare_setting(
        "default", "search", Message("Match"), "user", "analogs",
        "default: the last 48 h against any stretch, in km; ahead: the two days around the closest approach "
        "to the reservoir, as forecast at --at or else as they were; paper: whole tracks, in degrees",
    )
    analog_seasons: tuple[int, int] | None = declare_setting(
        None, "seasons", Message("Seasons"), "user", "analogs", "the first and last season to search",
    )
    analog_phase: str | None = declare_setting(
        None, "phase", Message("ENSO phase at formation"), "user", "analogs",
        "search only storms that formed in this phase", choices=PHASES, placeholder=Message("Any"),
    )
    analog_by_strength: bool = declare_setting(
        False, "by_strength", Message("Also match intensity and size"), "user", "analogs",
        "also match intensity and size",
    )

    rain_mm: RainTotal | Literal["measured"] | None = declare_setting(
        None, "rain", Message("Rain total, mm"), "storm_reservoir", "inflow",
        "the catchment's mean rain over the 96 h around the closest approach (default: estimated)",
        null_text="track", step=10,
    )
    rain_high_mm: RainTotal | None = declare_setting(
        None, "rain_high", Message("High end of the range, mm"), "storm_reservoir", "inflow",
        "makes --rain-mm the low end of a range", step=10, placeholder=Message("No range"),
        tooltip=Message(
            "For a forecast such as 300 to 500 mm, give the low figure above and the high one here."
        ),
    )
    rain_basis: Literal["catchment", "mountain"] = declare_setting(
        "catchment", "rain_basis", Message("The total is for"), "storm_reservoir", "inflow",
        "mountain: the total is for the wettest gauge",
        tooltip=Message(
            "CWA quotes the wettest mountain gauges. Such a total is converted to the catchment's mean."
        ),
    )
    rain_blocks: Annotated[tuple[tuple[np.datetime64, BlockRain], ...], _ROWS] = declare_setting(
        (), "rain_blocks", Message("Rain in 6 h, mm"), "storm_reservoir", "inflow",
        "six-hour rain totals by start time, as TIME_MM,TIME_MM",
    )
    replay_gauges: bool = declare_setting(
        False, "replay_gauges", Message("Replay this flood's gauges up to now"), "storm_reservoir", "inflow",
        "use the reservoir's records as the readings",
        tooltip=Message("For floods with hourly records. Move the time to see the forecast change."),
    )
    inflow_now_cms: Flow | None = declare_setting(
        None, "inflow_now", Message("Inflow now, m³/s"), "storm_reservoir", "inflow",
        "the inflow now", column="inflow_cms", step=10,
    )
    method: str = declare_setting(
        "default", "method", Message("Inflow method"), "reservoir", "inflow",
        "default: rain map and storage function; the others are the published SOM-FCC variants",
        choices=INFLOW_METHODS,
    )
    seed: Annotated[int, Meta(ge=0, le=999)] = declare_setting(
        0, "ensemble_seed", Message("Seed"), "reservoir", "inflow", "the ensemble's seed, 0 to 999",
    )
    threshold_cms: Flow | None = declare_setting(
        None, "threshold", Message("Threshold, m³/s"), "reservoir", "probability",
        "the inflow whose probability from now on is stated (default: the safe release)", step=100,
    )
    second_threshold_cms: Flow | None = declare_setting(
        None, "threshold2", Message("Second threshold, m³/s"), "reservoir", "probability",
        "another inflow whose probability is stated", step=100,
    )

    north_km: Annotated[float, Meta(ge=-400, le=400)] = declare_setting(
        0.0, "north", Message("Track shifted north, km"), "storm", "what_if",
        "what if: shift the track north", step=25,
    )
    speed_factor: Factor = declare_setting(
        1.0, "speed", Message("Speed factor"), "storm", "what_if",
        "what if: scale the storm's speed", step=0.1,
    )
    size_factor: Factor = declare_setting(
        1.0, "size_factor", Message("Size factor"), "storm", "what_if",
        "what if: scale the storm's size", step=0.1,
    )
    rain_factor: Annotated[float, Meta(ge=0, le=3)] = declare_setting(
        1.0, "rain_factor", Message("Rain factor"), "storm_reservoir", "what_if",
        "what if: scale the rain", step=0.1,
    )

    level_m: Level | None = declare_setting(
        None, "level", Message("Level now, m"), "storm_reservoir", "release",
        "the level now (default: the newest reading's)", column="level_m", step=0.5,
        placeholder=Message("Assumed: 1 m under full"),
    )
    release_now_cms: Flow | None = declare_setting(
        None, "release_now", Message("Release now, m³/s"), "storm_reservoir", "release",
        "the release now (default: the newest reading's)", column="release_cms", step=50,
        placeholder=Message("Not known"),
    )
    end_level_m: Level | None = declare_setting(
        None, "end_level", Message("Target end level, m"), "storm_reservoir", "release",
        "the target level after the flood", step=0.5, placeholder=Message("As full as is safe"),
    )
    notice_h: Annotated[float, Meta(ge=0, le=48)] | None = declare_setting(
        None, "notice", Message("Notice before opening, hours"), "storm_reservoir", "release",
        "the warning needed before closed gates first open", placeholder=Message("None"),
        tooltip=Message(
            "Closed gates stay closed this long, to warn people downstream. "
            "If the warning has been given, enter the hours that are left."
        ),
    )
    share: Annotated[float, Meta(ge=0, le=1)] = declare_setting(
        DEFAULT_FLOOD_QUANTILE, "share", Message("Fraction of possible floods to plan for"),
        "storm_reservoir", "release", "the fraction of the possible floods to plan for (default: 0.8)",
        step=0.05,
        tooltip=Message(
            "A higher fraction starts the drawdown earlier, and loses more water if no flood comes."
        ),
    )

    full_level_m: Level | None = declare_setting(
        None, "full_level", Message("Full level, m"), "reservoir", "release", "the maximum level of the plan",
    )
    floor_m: Level | None = declare_setting(
        None, "floor", Message("Lowest level allowed, m"), "reservoir", "release",
        "the minimum level of a drawdown",
    )
    safe_release_cms: PositiveFlow | None = declare_setting(
        None, "safe_release", Message("Safe release, m³/s"), "reservoir", "release",
        "the release that does no damage downstream",
    )
    ramp_cms_per_h: PositiveFlow | None = declare_setting(
        None, "ramp", Message("Maximum ramp rate, m³/s per hour"), "reservoir", "release",
        "the maximum change of release in an hour",
    )
    outlet_capacity: Annotated[tuple[tuple[Level, Flow], ...], _ROWS] | None = declare_setting(
        None, "outlets", Message("Outlet capacity, m³/s"), "reservoir", "release",
        "the outlets' rating, as LEVEL_FLOW,LEVEL_FLOW",
    )

    schedule: Annotated[tuple[tuple[np.datetime64, Flow], ...], _ROWS] = declare_setting(
        (), "schedule", Message("Your schedule, m³/s"), "storm_reservoir", "schedule",
        "releases of your own to compare with the plan, as TIME_FLOW,TIME_FLOW",
    )
    note: Annotated[str, Meta(max_length=MAX_NOTE_LENGTH)] = declare_setting(
        "", "note", Message("Your note, for the top of the briefing"), "storm_reservoir", "report",
        "the author's note",
    )
    # fmt: on

    def __post_init__(self) -> None:
        for name, setting in SETTINGS.items():
            try:
                vars(self)[name] = setting.validate(getattr(self, name))
            except InputError as error:
                raise InputError("{name}: {reason}", name=name, reason=error.message) from None
        low_mm, high_mm = self.rain_mm, self.rain_high_mm
        if high_mm is not None and (not isinstance(low_mm, float) or low_mm > high_mm):
            raise InputError("A high rain total needs a low one that is not above it.")
        starts = np.array([start for start, _ in self.rain_blocks], dtype="datetime64[s]")
        is_off_hour = starts != starts.astype("datetime64[h]")
        if is_off_hour.any() or (np.diff(starts) < np.timedelta64(BLOCK_H, "h")).any():
            raise InputError(
                "Each block of rain must start on the hour, at least six hours after the one before."
            )


SETTINGS = collect_settings(Settings)
SETTINGS_BY_PARAMETER = {setting.parameter: setting for setting in SETTINGS.values()}
# These override the fields of `Limits` that have the same names.
LIMIT_FIELDS = tuple(
    name for name, setting in SETTINGS.items() if (setting.scope, setting.stage) == ("reservoir", "release")
)
