"""Parse a user's files, and add them to a workspace."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import groupby
from typing import Any, Literal

from ...digest import compute_digest
from ...errors import InputError
from ...io.gauges.options import GaugeOptions
from ...io.gauges.reader import (
    GaugeParseResult,
    get_rain_period_ends,
    read_gauge,
    to_hourly_measurements,
    to_hourly_rain,
)
from ...io.rain_grids.reader import RainGridParseResult, has_rain_grids, read_rain_grids
from ...io.tables.options import AmbiguousInputError, TableOptions, format_option_name
from ...io.tracks.options import TrackOptions
from ...io.tracks.reader import TrackParseResult, read_tracks
from ...language import WARNING, Message, tr
from ...times import read_wall_clock
from ...tracks.archive import Archive
from ...tracks.merging import diff_tracks, is_same_storm, merge_tracks
from ...tracks.track import Track
from ..workspace import Workspace
from .entries import Kind, Reading
from .gauge_inputs import add_rain_forecast, add_readings, list_readings
from .input_log import get_newest_time
from .rain_grid_inputs import add_rain_grids
from .timeline import classify_rain
from .track_inputs import add_track

Content = Literal["track", "rain-forecast", "readings"]
CONTENTS: tuple[Content, ...] = ("track", "rain-forecast", "readings")
MAX_REPAIR_MESSAGES = 8
MAX_LISTED_NAMES = 8


@dataclass(frozen=True, eq=False)
class InputFile:
    """A parsed file. `content` is `None` for a gauge file whose kind the user did not specify."""

    name: str
    digest: str
    read_options: dict[str, Any]
    parse_result: TrackParseResult | GaugeParseResult | RainGridParseResult
    content: Content | None = None

    @property
    def origin(self) -> dict[str, Any]:
        """The fields that its log entry takes from it."""
        return {"source": self.name, "file_digest": self.digest, "read_options": self.read_options}


def read_input_file(
    name: str, data: bytes, content: Content | None, track_options: TrackOptions, gauge_options: GaugeOptions
) -> InputFile:
    """Parse `data` as `content`, or without it as rain grids, a track or a gauge file, in that order.

    Raise `InputError`, with the reason of each attempt, if it cannot be parsed.
    """
    errors: dict[str, InputError] = {}
    digest = compute_digest(data)
    if content is None and has_rain_grids(data):
        content = "rain-forecast"
    if content in (None, "track"):
        try:
            tracks = read_tracks(data, track_options)
            return InputFile(name, digest, _get_non_default_options(track_options), tracks, "track")
        except InputError as error:
            errors["as_track"] = error
    if content != "track":
        try:
            gauges = read_gauge_or_grids(data, content, gauge_options)
            return InputFile(name, digest, _get_non_default_options(gauge_options), gauges, content)
        except InputError as error:
            errors["as_gauges"] = error
    if len(errors) == 1:
        raise InputError("{name}: {reason}", name=name, reason=errors.popitem()[1].message)
    raise InputError(
        "{name} cannot be read. As a track: {as_track} As rain or readings: {as_gauges}", name=name, **errors
    )


def read_gauge_or_grids(
    data: bytes, content: Content | None, options: GaugeOptions
) -> GaugeParseResult | RainGridParseResult:
    """Parse the gauge file `data`. If `content` is a rain forecast, it may also be CWA's rain grids."""
    if content == "rain-forecast" and has_rain_grids(data):
        return read_rain_grids(data)
    return read_gauge(data, options)


def add_files(
    workspace: Workspace,
    files: Sequence[InputFile],
    storm_name: str | None = None,
    replaces: tuple[int, ...] = (),
) -> list[Message]:
    """Add tracks, then readings, then rain, each by its time. Of two files for one time, the later wins.

    `storm_name` selects a storm of files that hold several. `replaces` are the entries that they correct.
    All rain grids form one entry, which is added last.
    """
    messages = [
        Message("{name}: {repair}", "file_repaired", WARNING, name=file.name, repair=repair)
        for file in files
        for repair in file.parse_result.report.repairs
    ][:MAX_REPAIR_MESSAGES]
    tracks = [
        (track, file.origin | {"replaces": replaces})
        for file in files
        if isinstance(file.parse_result, TrackParseResult)
        for track in file.parse_result.tracks
    ]
    if tracks:
        messages += add_storm(workspace, tracks, storm_name)
    gauges = [(file, file.parse_result) for file in files if isinstance(file.parse_result, GaugeParseResult)]
    for file, parsed in sorted(gauges, key=lambda pair: (_has_only_rain(pair[1]), pair[1].table.index[-1])):
        messages += _add_gauge_file(workspace, file, parsed, file.origin | {"replaces": replaces})
    return messages + _add_grid_files(workspace, files, replaces)


def add_storm(
    workspace: Workspace, tracks: Sequence[tuple[Track, dict[str, Any]]], storm_name: str | None = None
) -> list[Message]:
    """Add those of `tracks`, each with its origin, that belong to one storm, and report the change.

    The storm is the workspace's, or else `storm_name`, or else the only one in `tracks`.
    """
    before = workspace.log.storm
    selected = _select_tracks([track for track, _ in tracks], before, storm_name)
    by_file = [
        (origin, [track for track, _ in pairs if track in selected])
        for origin, pairs in groupby(tracks, lambda pair: pair[1])
    ]
    updates = [(merge_tracks(file_tracks), origin) for origin, file_tracks in by_file if file_tracks]
    is_corrected = False
    for track, origin in sorted(updates, key=lambda update: get_newest_time(update[0])):
        previous = workspace.log.storm
        if add_track(workspace, track, **origin) and previous and (merged := workspace.log.storm):
            is_corrected = is_corrected or diff_tracks(merged, previous) is not None

    after = workspace.log.storm
    assert after is not None
    messages = [_describe_track_change(before, after, is_corrected)]
    if unused_names := [origin["source"] for origin, file_tracks in by_file if not file_tracks]:
        messages.append(_describe_unused_files(unused_names))
    return messages


def _select_tracks(tracks: Sequence[Track], current_storm: Track | None, name: str | None) -> list[Track]:
    groups = {merge_tracks(group): group for group in _group_by_storm(tracks)}
    storms = list(groups)
    if name is not None:
        storms = [Archive("", tr("the files"), tuple(storms)).find(name)]
    labels = ", ".join(storm.label for storm in storms[:MAX_LISTED_NAMES])
    if current_storm is not None:
        if not (storms := [storm for storm in storms if is_same_storm(storm, current_storm)]):
            raise InputError(
                "This event follows {storm}, but the files hold {others}. Start another event for it.",
                storm=current_storm.label,
                others=labels,
            )
    elif len(storms) > 1:
        raise InputError(
            "The files hold several storms: {storms}. Name the one to follow ({option}).",
            storms=labels,
            option=format_option_name("storm"),
        )
    return [track for storm in storms for track in groups[storm]]


def _group_by_storm(tracks: Sequence[Track]) -> list[list[Track]]:
    groups: list[list[Track]] = []
    for track in sorted(tracks, key=lambda track: track.time[0]):
        group = next((group for group in reversed(groups) if is_same_storm(group[-1], track)), None)
        if group is None:
            groups.append([track])
        else:
            group.append(track)
    return groups


def _describe_unused_files(names: list[str]) -> Message:
    listed_names = names if len(names) <= MAX_LISTED_NAMES else [*names[:MAX_LISTED_NAMES], "…"]
    return Message(
        "Files not used, because they hold other storms: {names}.",
        "files_of_other_storms",
        WARNING,
        names=", ".join(listed_names),
    )


def _describe_track_change(before: Track | None, after: Track, is_corrected: bool) -> Message:
    fix_count, bulletin_count = _count_fixes_and_bulletins(after)
    old_fix_count, old_bulletin_count = (0, 0) if before is None else _count_fixes_and_bulletins(before)
    counts = {
        "storm": after.label,
        "fixes": max(fix_count - old_fix_count, 0),
        "bulletins": max(bulletin_count - old_bulletin_count, 0),
    }
    if is_corrected:
        return Message(
            "{storm}: new fixes {fixes}, new bulletins {bulletins}. Earlier ones are corrected.",
            "storm_corrected",
            **counts,
        )
    return Message("{storm}: new fixes {fixes}, new bulletins {bulletins}.", "storm_added", **counts)


def _count_fixes_and_bulletins(track: Track) -> tuple[int, int]:
    return int((~track.is_forecast).sum()), len(track.bulletins)


def _add_grid_files(
    workspace: Workspace, files: Sequence[InputFile], replaces: tuple[int, ...]
) -> list[Message]:
    """Add the rain grids among `files`, if any. The entry of several files has no `file_digest`."""
    parsed = {file: file.parse_result for file in files if isinstance(file.parse_result, RainGridParseResult)}
    if not parsed:
        return []
    first, *others = parsed
    origin = {"source": f"{first.name} … {others[-1].name}"} if others else first.origin
    grids = [grid for parse_result in parsed.values() for grid in parse_result.grids]
    return add_rain_grids(workspace, RainGridParseResult(grids), **origin, replaces=replaces)


def _add_gauge_file(
    workspace: Workspace, file: InputFile, parsed: GaugeParseResult, origin: dict[str, Any]
) -> list[Message]:
    is_rain_only = file.content is None and _has_only_rain(parsed)
    if file.content == "rain-forecast" or (is_rain_only and to_hourly_rain(parsed).shape[1] > 1):
        return add_rain_forecast(workspace, to_hourly_rain(parsed), **origin)
    if is_rain_only and parsed.has_forecast_rain:
        return _add_marked_rain(workspace, parsed, origin)
    readings = _list_measurements(parsed)
    kind = _get_rain_kind(workspace, file, readings) if is_rain_only else "readings"
    return add_readings(workspace, readings, kind, **origin)


def _add_marked_rain(workspace: Workspace, parsed: GaugeParseResult, origin: dict[str, Any]) -> list[Message]:
    """Add a rain-only file that marks its forecast rows, as a rain forecast and any readings."""
    messages = []
    if parsed.has_measurements:
        # With the digest, the file's second entry would count as a new parse that replaces its first.
        messages += add_readings(
            workspace, _list_measurements(parsed), "readings", **origin | {"file_digest": None}
        )
    return messages + add_rain_forecast(workspace, to_hourly_rain(parsed), **origin)


def _list_measurements(parsed: GaugeParseResult) -> list[Reading]:
    return list_readings(to_hourly_measurements(parsed), get_rain_period_ends(parsed))


def _get_rain_kind(workspace: Workspace, file: InputFile, readings: list[Reading]) -> Kind:
    """Return the kind of a rain-only file, or raise `AmbiguousInputError`.

    A file that is added again retains its kind, so an expired forecast does not become a measurement.
    """
    log = workspace.log
    if earlier := [
        entry for entry in log.select("readings", "rain-forecast") if entry.file_digest == file.digest
    ]:
        return earlier[-1].kind
    hours_s = [reading.time for reading in readings]
    if hours_s and log.now is not None and classify_rain(hours_s, log.now, read_wall_clock()) is None:
        raise AmbiguousInputError(
            Message("{name} may be measured rain or a rain forecast.", name=file.name),
            "as",
            {"readings": Message("Readings"), "rain-forecast": Message("A rain forecast")},
        )
    return "rain"


def _has_only_rain(parsed: GaugeParseResult) -> bool:
    return list(parsed.table) == ["rain_mm"]


def _get_non_default_options(options: TableOptions) -> dict[str, Any]:
    return {
        field.name: value
        for field in fields(options)
        if (value := getattr(options, field.name)) != field.default
    }
