"""`Scenario`: the inputs and settings of one forecast, and the results that follow from them."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from ..enso.episodes import get_phases
from ..errors import InputError
from ..inflow.forcing_track import ForcingTrack, build_forcing_track
from ..inflow.forecast import InflowForecast
from ..inflow.inputs import HydrologicInputs
from ..inflow.what_if import WhatIf, apply_what_if
from ..io.archives import load_archive
from ..language import Message
from ..records.quality.flags import Flag, Screening
from ..records.quality.screening import screen_readings
from ..reservoir.flood_run import build_dam
from ..reservoir.limits import Limits
from ..reservoir.plan import Outcome, ReleasePlan, plan_release
from ..reservoir.planning_inputs import Operation
from ..reservoir.reservoir import Reservoir, load_reservoir
from ..threads import limit_blas_threads
from ..times import format_iso_minute
from ..track_forecast.forecast import TrackForecast, forecast_track
from ..track_forecast.official import build_official_forecast, list_storm_agencies
from ..tracks.approach import is_live
from ..tracks.archive import Archive
from ..tracks.track import Track
from . import gauges
from .declaration import Stage
from .flag_messages import describe_typed_values, list_screening_messages, list_unmatched_confirmations
from .inflow_methods import forecast_inflow_by_method
from .log.entries import LogEntry
from .messages import (
    AGENCY_UNUSED,
    INFLOW_NOW_UNUSED,
    NO_GAUGES_TO_REPLAY,
    describe_level_source,
    list_reading_messages,
    list_track_age_messages,
)
from .observed_outcome import ObservedOutcome
from .rain_expiry import describe_rain_expiry
from .reuse import find_changed_stages
from .screening import (
    CurrentLevel,
    build_gauge_limits,
    carry_level_forward,
    find_misdated_rows,
    screen_typed_values,
)
from .settings import LIMIT_FIELDS, SETTINGS, Settings
from .validation import (
    build_limits,
    resolve_field,
    validate_hourly_table,
    validate_reading_keys,
    validate_readings,
    validate_time,
)

if TYPE_CHECKING:  # `analogs.search` imports numba, which an inflow forecast does not need.
    from ..analogs.search import AnalogSearch

ASSUMED_FREEBOARD_M = 1.0  # an unknown level is assumed to be this far below the full level

# The cached properties that `reuse_results` copies, and the stages that each depends on.
REUSABLE_RESULTS: dict[str, set[Stage]] = {
    "forcing_track": {"track"},
    "_official_forecast": {"track"},
    "_model_forecast": {"track"},
    "screening": {"track", "inflow"},
    "_inflow": {"track", "inflow"},
    "_release": {"track", "inflow", "release"},
}


@dataclass(frozen=True, eq=False, repr=False)
class Scenario(Settings):
    """An immutable forecast case: a storm, a reservoir, their data and the settings.

    It joins track, rain, inflow and release. Results are computed on first use, and `but` makes a modified
    copy. Every field of `Settings`, such as `at`, `rain_mm` or `level_m`, is also a keyword; docs/python.md
    lists them. Times are UTC unless they have an offset.

    Attributes:
        storm: A `Track`, or a name to look up in `archive`, such as "Megi 2016".
        reservoir: A `Reservoir` or its name. The default is Shihmen.
        archive: The `Archive` to search for analogs, or its key. The default is the embedded one.
        readings: Gauge readings by hour ending, as `typhoonflow.readings` returns them. See `flags`.
        confirmed_readings: The flagged readings to use all the same, as times or as (time, column) pairs.
        rain_forecast: Rain in mm by hour ending, with a column for each ensemble member.
        rain_entries: The rain forecasts of an input log. Without `rain_forecast`, the last that is available
            at `at` is used.
        input_messages: What `build_scenario` reports about the log's inputs.

    Raises:
        InputError: A value has the wrong type or is out of range, a name is not found, the storm has no
            observed fix, or `at` is before the first fix or over five days after the last.
    """

    storm: Track
    _: KW_ONLY
    reservoir: Reservoir = field(default_factory=load_reservoir)
    archive: Archive = field(default_factory=load_archive)
    readings: pd.DataFrame | None = None
    confirmed_readings: Collection[Any] = ()
    rain_forecast: pd.DataFrame | None = None
    rain_entries: tuple[LogEntry, ...] = ()
    input_messages: tuple[Message, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        fields = vars(self)  # The dataclass is frozen.
        fields["archive"] = resolve_field("archive", self.archive, Archive, load_archive)
        fields["reservoir"] = resolve_field("reservoir", self.reservoir, Reservoir, load_reservoir)
        fields["storm"] = resolve_field("storm", self.storm, Track, self.archive.find)
        self.storm.get_history()  # rejects a track with no observed fix
        if self.at is not None:
            validate_time(self.at, self.storm)
        if self.readings is not None:
            fields["readings"] = validate_readings(self.readings)
        fields["confirmed_readings"] = validate_reading_keys(self.confirmed_readings)
        if self.rain_forecast is not None:
            fields["rain_forecast"] = validate_hourly_table(self.rain_forecast)

    def __repr__(self) -> str:
        mode_text = "replay" if self.is_replay else f"forecast at {format_iso_minute(self.now)}Z"
        return f"<Scenario {self.storm.label}, {self.reservoir.name}: {mode_text}>"

    def but(self, **changes: Any) -> Self:
        """Return a copy with some fields changed, as in `scenario.but(rain_mm=600)`.

        Cached results that do not depend on the changed fields are reused: a new `level_m` recomputes the
        release plan, but not the inflow.

        Args:
            **changes: New values, by field name. They are validated as in the constructor.

        Raises:
            InputError: A value is invalid.
            TypeError: A keyword is not a field.
        """
        return replace(self, **changes).reuse_results(self)

    def reuse_results(self, other: "Scenario") -> Self:
        """Copy each cached result of `other` whose inputs are equal in both scenarios. Return `self`."""
        changed_stages = find_changed_stages(self, other)
        for name, dependencies in REUSABLE_RESULTS.items():
            if name in vars(other) and not changed_stages & dependencies:
                vars(self)[name] = vars(other)[name]
        return self

    def get_effective_value(self, name: str) -> Any:
        """Return the value in force of the setting `name`.

        An unset limit, threshold, level or release falls back to the reservoir's or the gauge's value.
        """
        column = SETTINGS[name].column if SETTINGS[name].stage == "release" else None
        if name in LIMIT_FIELDS and self.reservoir.limits is not None:
            return getattr(self.limits, name)
        if name == "threshold_cms":
            return self.thresholds_cms[0]
        if name == "level_m" and self.level_m is None:
            return None if self.current_level is None else self.current_level.level_m
        return self._get_value_or_reading(getattr(self, name), column) if column else getattr(self, name)

    # The inputs that are available at `at`.

    @cached_property
    def is_replay(self) -> bool:
        """Whether the whole best track is used. Without `mode`, true for a past storm with no `at`."""
        if self.mode is not None:
            return self.mode == "replay"
        return self.at is None and not is_live(self.storm, self.reservoir.lat, self.reservoir.lon)

    @property
    def now(self) -> np.datetime64:
        """The UTC hour at which the forecast and the plan start."""
        return self.forcing_track.now

    @cached_property
    def newest_input_time(self) -> np.datetime64:
        """The time of the last fix, or of a reading that is newer."""
        reading_time = gauges.find_newest_reading_time(
            self._dated_readings, self.storm, self.reservoir.model.site, is_replay=False
        )
        return self.storm.last_observed_time if reading_time is None else reading_time

    @cached_property
    def available_track(self) -> Track:
        """The fixes and bulletins that were available at `at`; without `at`, all of them."""
        return self.storm if self.at is None else self.storm.get_snapshot(self.at)

    @cached_property
    def history(self) -> Track:
        """The observed fixes of `available_track`."""
        return self.available_track.get_history()

    @property
    def visible_track(self) -> Track:
        """The track that pages and exports may show: `available_track`, unless the outcome is revealed."""
        return self.available_track if self.observed_outcome is None else self.storm

    @cached_property
    def observed_outcome(self) -> ObservedOutcome | None:
        """What happened after now; `None` in a forecast, unless `reveal` is set."""
        if not (self.is_replay or self.reveal):
            return None
        return ObservedOutcome(self.storm, self.reservoir, len(self.history))

    @cached_property
    def screening(self) -> Screening | None:
        """The quality control of the readings up to now; `None` if there are none.

        If `replay_gauges` is set, the reservoir's records fill the gaps in `readings`.
        """
        tables = [table for table in (self.readings, self._recorded_readings) if table is not None]
        if not tables:
            return None
        readings, limits = reduce(pd.DataFrame.combine_first, tables), build_gauge_limits(self.reservoir)
        return screen_readings(readings, limits, self.now, self._misdated_times, self.confirmed_readings)

    @property
    def flags(self) -> tuple[Flag, ...]:
        """The readings that failed a check, each with its `time`, `column`, `value`, `check` and `estimate`.

        One with `is_rejected` is not used unless it is in `confirmed_readings`.
        """
        return () if self.screening is None else self.screening.flags

    @property
    def measurements(self) -> pd.DataFrame | None:
        """The accepted readings up to now, with the water balance's estimates in their gaps."""
        return None if self.screening is None or self.screening.values.empty else self.screening.values

    @cached_property
    def current_level(self) -> CurrentLevel | None:
        """The newest valid level reading, carried forward to now if the release is known; else `None`."""
        measurements = self.measurements
        if measurements is None:
            return None
        if (time := gauges.find_current_reading_time(measurements, "level_m", self.now)) is None:
            return None
        level = CurrentLevel(float(measurements.at[time, "level_m"]), time)
        release_cms = self._get_value_or_reading(self.release_now_cms, "release_cms")
        if time < self.now and release_cms is not None:
            with suppress(InputError):  # There is no dam or no forecast, and `release` reports that.
                dam = build_dam(self.reservoir)
                return carry_level_forward(dam, level, measurements, self.inflow(), release_cms)
        return level

    @cached_property
    def _misdated_times(self) -> Collection[np.datetime64]:
        if self.readings is None:
            return ()
        times = self.readings.dropna(how="all").loc[: self.at].index.to_numpy()
        return find_misdated_rows(times, self.at or self.storm.last_observed_time, self.confirmed_readings)

    @cached_property
    def _dated_readings(self) -> pd.DataFrame | None:
        """`readings` without the misdated rows."""
        return None if self.readings is None else self.readings.drop(index=list(self._misdated_times))

    @cached_property
    def _recorded_readings(self) -> pd.DataFrame | None:
        return gauges.load_recorded_readings(self.storm, self.reservoir) if self.replay_gauges else None

    @property
    def rain_entry(self) -> LogEntry | None:
        """The logged rain forecast in use."""
        return None if self._rain_expiry else self._newest_rain_entry

    @cached_property
    def _rain_expiry(self) -> Message | None:
        entry = self._newest_rain_entry
        return None if entry is None else describe_rain_expiry(entry, self.now)

    @property
    def _newest_rain_entry(self) -> LogEntry | None:
        available = (entry for entry in reversed(self.rain_entries) if entry.is_available(self.at))
        return next(available, None) if self.rain_forecast is None else None

    @cached_property
    def forcing_track(self) -> ForcingTrack:
        """The track that drives the inflow: the fixes, then the official forecast, then the model's."""
        site = self.reservoir.model.site
        now = self.at
        if now is None:
            now = gauges.find_newest_reading_time(self._dated_readings, self.storm, site, self.is_replay)
        return build_forcing_track(self.storm, site, now, self.is_replay, self._effective_agency)

    @cached_property
    def hydrologic_inputs(self) -> HydrologicInputs:
        """The rain total, rain forecast and measurements that the inflow forecast uses.

        `rain_mm="measured"` gives the recorded total only in a replay with no hourly rain and the catchment
        basis. Otherwise no total is set.
        """
        total_mm = self.rain_mm
        rain_forecast = self.rain_forecast if self.rain_entry is None else self.rain_entry.get_rain_table()
        hourly_rain = gauges.apply_rain_blocks(rain_forecast, self.rain_blocks)
        if total_mm == "measured":
            can_use_record = self.is_replay and hourly_rain is None and self.rain_basis == "catchment"
            record = self.reservoir.model.find_record(self.storm.get_history()) if can_use_record else None
            total_mm = None if record is None else record.rain_total_mm
        return HydrologicInputs(
            total_mm,
            hourly_rain,
            self.measurements,
            self.inflow_now_cms,
            self.rain_high_mm,
            self.rain_basis,
            estimated_inflow_times=self.screening.get_estimated_times("inflow_cms") if self.screening else (),
        )

    @cached_property
    def limits(self) -> Limits:
        """The reservoir's operating limits, overridden by those in the settings."""
        return build_limits(self, self.reservoir)

    @property
    def thresholds_cms(self) -> list[float]:
        """The one or two inflows whose exceedance probability is reported.

        The first defaults to the safe release, or for a reservoir without limits to its flood threshold.
        """
        limits = self.reservoir.limits
        default_cms = self.safe_release_cms or (
            limits.safe_release_cms if limits else self.reservoir.model.site.flood_cms
        )
        first_cms = default_cms if self.threshold_cms is None else self.threshold_cms
        return [first_cms] if self.second_threshold_cms is None else [first_cms, self.second_threshold_cms]

    @property
    def has_level(self) -> bool:
        """Whether the current level comes from `level_m` or a reading, and is not assumed."""
        return self._get_value_or_reading(self.level_m, "level_m") is not None

    @cached_property
    def operation(self) -> Operation:
        """The current state of the dam and the aims of the plan.

        The level and the release come from the settings, or else from the newest readings. Without either,
        the level is `ASSUMED_FREEBOARD_M` below the full level.
        """
        level_m = self.get_effective_value("level_m")
        return Operation(
            self.limits.full_level_m - ASSUMED_FREEBOARD_M if level_m is None else level_m,
            self._get_value_or_reading(self.release_now_cms, "release_cms"),
            self.end_level_m,
            self.notice_h,
            self.share,
        )

    # The results. All but `what_if` and `own_release` are cached.

    def analogs(self) -> "AnalogSearch":
        """Find the storms in `archive` with the most similar tracks, by dynamic time warping.

        `analog_method` selects the query: the last 48 h of fixes ("default"), the 48 h around the closest
        approach ("ahead"), or the whole track so far ("paper"). `analog_seasons` and `analog_phase` filter
        the archive, and `analog_by_strength` adds intensity and size to the distance. Storms within five days
        of this one are always excluded.

        Returns:
            Up to `analog_count` analogs, nearest first. `table()` has the columns `rank`, `storm_id`, `name`,
            `season` and `distance`, which is in km, or in degrees for "paper".

        Raises:
            InputError: No storm in `archive` is long enough to match.
        """
        return self._analogs

    def forecast(self) -> TrackForecast:
        """Forecast the track from the fixes and bulletins that were available at `at`.

        If a bulletin is in force, the result is the official forecast: that of `agency`, or by default the
        agencies' consensus. Otherwise it is the bundled LSTM's, from 6 h to 120 h after the last fix.

        Returns:
            The forecast fixes. `table()` has the columns `storm_id`, `issue_time`, `lead_h`, `lat`, `lon`,
            `radius70_km` (the radius of the 70% probability circle) and `pressure_hpa`.

        Raises:
            InputError: There is only one fix and no bulletin, or the storm has bulletins but none from
                `agency`.
        """
        return self.get_official_forecast() or self.get_model_forecast()

    def get_official_forecast(self) -> TrackForecast | None:
        """Return the forecast of `agency`, or the agencies' consensus; `None` if no bulletin is in force."""
        return self._official_forecast

    def get_model_forecast(self) -> TrackForecast:
        """Return the bundled LSTM's track forecast. Raise `InputError` if there is only one fix."""
        return self._model_forecast

    def inflow(self) -> InflowForecast:
        """Forecast the reservoir's hourly inflow.

        The default `method` maps the track to catchment rain, and routes it through the storage function for
        an ensemble of 200 members, seeded by `seed`. `rain_mm`, `rain_forecast` and `rain_blocks` override
        the estimated rain. `readings` and `inflow_now_cms` supply the measurements up to now. The published
        SOM-FCC methods give a single member. docs/inflow.md describes the methods, and `typhoonflow.notes_of`
        reports which inputs were used.

        Returns:
            The forecast, whose `peak_cms`, `peak_time` and `volume_m3` are those of the central member.
            `table()` has a row for each UTC hour ending, with the columns `time`, `inflow_cms` (the hourly
            mean), `low_cms` and `high_cms` (the members' 10th and 90th percentiles, widened to include the
            central member; NaN for a single member), `rain_mm`, and `kind` ("measured", "estimated" or
            "predicted").

        Raises:
            InputError: The track is needed beyond its last fix but cannot be forecast (see `forecast`), or no
                hour of the rain forecast is within 12 days of the closest approach.
        """
        return self._inflow

    def what_if(self) -> InflowForecast | None:
        """Forecast the inflow of a modified storm.

        `north_km`, `speed_factor`, `size_factor` and `rain_factor` define the change. A rain total or rain
        forecast from the user is scaled by the change in the track's estimated rain, and then by
        `rain_factor`. Measured rain is unchanged. The result is not cached.

        Returns:
            A forecast like that of `inflow`, with the central member only; `None` if all four settings have
            their defaults.

        Raises:
            InputError: As for `inflow`.
        """
        change = WhatIf(self.north_km, self.speed_factor, self.rain_factor, self.size_factor)
        if change == WhatIf():
            return None
        model = self.reservoir.model
        with limit_blas_threads():
            return forecast_inflow_by_method(
                self.method,
                model,
                *apply_what_if(change, model, self.inflow(), self.hydrologic_inputs),
                member_count=1,
            )

    def release(self) -> ReleasePlan:
        """Plan the hourly release for the forecast of `inflow`, from now to the end of that forecast.

        The plan starts from `level_m` and `release_now_cms`, or else from the newest readings; an unknown
        level is assumed to be 1 m below the full level. It reserves storage for the fraction `share` of the
        ensemble's floods, and aims at `end_level_m`, subject to `notice_h` and the reservoir's limits.
        docs/reservoir.md describes the rule.

        Returns:
            The plan. `table()` has a row for each UTC hour ending, with the columns `time`, `inflow_cms`,
            `release_cms`, `level_m`, `storage_m3`, `excess_cms` (the forced spill) and `ceiling_cms` (the
            release to prepare for if the flood is at the high end of those planned for). `orders()` has a row
            for now and for each change of release, by its start time.

        Raises:
            InputError: The reservoir has no storage curve or limits, a level or a limit is invalid for it,
                under six hours of the forecast remain, or `inflow` fails.
        """
        return self._release

    def own_release(self) -> Outcome | None:
        """Route the inflow forecast through the user's `schedule`, and assess it in the same way as the plan.

        Each row (time, m³/s) holds until the next. Before the first, the current release continues.

        Returns:
            The hourly release, forced spill, storage and level for the central member, and the fractions of
            the members that spill, exceed the safe release or end too low; `None` if `schedule` is empty.

        Raises:
            InputError: As for `release`.
        """
        return self.release().evaluate_schedule(self.schedule) if self.schedule else None

    def list_track_messages(self) -> tuple[Message, ...]:
        """Return the warnings about a stale track and an unused `agency`."""
        track = self.storm if self.is_replay else self.available_track
        messages = list_track_age_messages(track, self.now, self.is_replay)
        if self.agency is not None and (
            self._effective_agency is None or self.forcing_track.basis != "official"
        ):
            messages.append(AGENCY_UNUSED.with_values(agency=self.agency))
        return tuple(messages)

    def list_inflow_messages(self) -> tuple[Message, ...]:
        """Return the messages on which inputs were used and which were not, then the forecast's warnings."""
        forecast = self.inflow()
        messages = [*self.input_messages, *self.list_track_messages()]
        if self._rain_expiry:
            messages.append(self._rain_expiry)
        if self._dated_readings is not None:
            messages += list_reading_messages(self._dated_readings, self.measurements, forecast)
        if self.screening is not None:
            messages += list_screening_messages(self.screening)
        messages += list_unmatched_confirmations(self.confirmed_readings, self.readings)
        messages += self._list_typed_value_messages("inflow")
        if self.replay_gauges and self._recorded_readings is None:
            messages.append(NO_GAUGES_TO_REPLAY)
        if self.inflow_now_cms is not None and self.method != "default":
            messages.append(INFLOW_NOW_UNUSED)
        return (*messages, *forecast.messages)

    def list_release_messages(self) -> tuple[Message, ...]:
        """Return the messages on the source of the level, on `schedule` and on the plan."""
        messages = self._list_typed_value_messages("release")
        if self.level_m is None:
            messages.append(describe_level_source(self.operation.level_m, self.current_level, self.now))
        if self.schedule:
            messages += self.release().list_schedule_warnings(self.schedule)
        return (*messages, *self.release().messages)

    def _list_typed_value_messages(self, stage: Stage) -> list[Message]:
        """Check the settings of `stage` that stand for a reading of now. They are used even if they fail."""
        values = {
            setting.column: value
            for name, setting in SETTINGS.items()
            if setting.column and setting.stage == stage and (value := getattr(self, name)) is not None
        }
        return describe_typed_values(screen_typed_values(values, self.measurements, self.reservoir, self.now))

    def _get_value_or_reading(self, value: float | None, column: str) -> float | None:
        """Return `value`, or if it is `None` the current reading of `column`, if there is one."""
        if value is not None or self.measurements is None:
            return value
        time = gauges.find_current_reading_time(self.measurements, column, self.now)
        return None if time is None else float(self.measurements.at[time, column])

    @cached_property
    def _effective_agency(self) -> str | None:
        """`agency`, or `None` (the consensus) before its first bulletin.

        An unknown name is passed through, so that the official forecast rejects it.
        """
        all_agencies, available_agencies = (
            {name.casefold() for name in list_storm_agencies(track)}
            for track in (self.storm, self.available_track)
        )
        is_pending = self.agency and self.agency.casefold() in all_agencies - available_agencies
        return None if is_pending else self.agency

    @cached_property
    def _analogs(self) -> "AnalogSearch":
        from ..analogs.search import extract_passage_segment, find_analogs

        query = self.history
        is_allowed = ~self.archive.mask_concurrent_storms(query)
        if self.analog_phase is not None:
            is_allowed &= get_phases(self.archive.start_times) == self.analog_phase
        if self.analog_method == "ahead":
            query = extract_passage_segment(self.forcing_track.track, self.forcing_track.approach.time)
        return find_analogs(
            query,
            self.archive,
            self.analog_count,
            self.analog_method,
            self.analog_seasons,
            is_allowed,
            self.analog_by_strength,
        )

    @cached_property
    def _official_forecast(self) -> TrackForecast | None:
        return build_official_forecast(self.available_track, self._effective_agency)

    @cached_property
    def _model_forecast(self) -> TrackForecast:
        with limit_blas_threads():
            return forecast_track(self.history)

    @cached_property
    def _inflow(self) -> InflowForecast:
        with limit_blas_threads():
            return forecast_inflow_by_method(
                self.method, self.reservoir.model, self.forcing_track, self.hydrologic_inputs, seed=self.seed
            )

    @cached_property
    def _release(self) -> ReleasePlan:
        with limit_blas_threads():
            return plan_release(
                build_dam(self.reservoir).base_curve, self.limits, self.inflow(), self.operation
            )
