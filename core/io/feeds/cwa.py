"""Active storms and official forecasts from the Central Weather Administration (CWA).

The first source is data set W-C0034-005 as JSON, which has the past track. The second is a KMZ file.
"""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...errors import InputError, NoStormError
from ...language import WARNING, Message
from ...tracks.track import Track
from ..tables.files import is_zip, iter_zip_members
from ..tracks.reader import TrackParseResult, read_tracks
from .fetching import FeedError, build_format_error, fetch_feed

CWA_JSON_URL = "https://cwaopendata.s3.ap-northeast-1.amazonaws.com/Warning/W-C0034-005.json"
CWA_KEYED_URL = "https://opendata.cwa.gov.tw/api/v1/rest/datastore/W-C0034-005"
CWA_KMZ_URL = "https://alerts.ncdr.nat.gov.tw/DownLoadNewAssistData.ashx/1"  # hosted by NCDR
CWA_KEY_VARIABLE = "CWA_API_KEY"
JSON_RELAY_VARIABLE, KMZ_RELAY_VARIABLE = "TYPHOONFLOW_CWA_URL", "TYPHOONFLOW_CWA_KMZ_URL"
_API_KEY_PATTERN = re.compile(r"[!-~]{1,200}")  # Printable ASCII, which is valid in an HTTP header.

_SOURCE_FAILED = Message("CWA's {source} is not used. {reason}", "feed_source_failed", WARNING)
_SOURCE_IS_OLD = Message(
    "CWA's {source} is not used, because its newest fix is from {time}.", "feed_source_is_old", WARNING
)
_REPLY_REPAIRED = Message("{name}: {repair}", "file_repaired", WARNING)


@dataclass(frozen=True, eq=False)
class ActiveStorms:
    """The storms that CWA lists, possibly none, and warnings about unused sources and repaired data."""

    tracks: list[Track]
    messages: list[Message]


def poll_active_storms(api_key: str | None, now: np.datetime64, max_age: np.timedelta64) -> ActiveStorms:
    """Return the storms of the first source whose newest fix is at most `max_age` before `now`.

    If no source is that recent, return the newest reply. A file stays on the server after its storms have
    ended, so an empty reply outranks an old one whose forecasts have all ended. Raise `FeedError` if every
    source fails.
    """
    replies: dict[str, TrackParseResult] = {}
    failures: dict[str, Message] = {}
    has_empty_reply = False
    for source, fetch in _list_sources(api_key).items():
        try:
            reply = fetch()
        except InputError as error:
            failures[source] = error.message
            continue
        if reply is None:
            has_empty_reply = True
            continue
        replies[source] = reply
        if now - _get_newest_fix_time(reply) <= max_age:
            break
    else:
        end_times = [track.time[-1] for reply in replies.values() for track in reply.tracks]
        if has_empty_reply and all(end_time <= now for end_time in end_times):
            replies = {}
    if not replies and not has_empty_reply:
        raise _combine_failures(failures)
    return _select_newest_reply(replies, failures)


def fetch_active_storms(api_key: str | None = None) -> TrackParseResult | None:
    """Fetch the JSON, from the keyed service if there is an `api_key`. Return `None` if it has no storm."""
    if api_key is not None and not _API_KEY_PATTERN.fullmatch(api_key.strip()):
        raise InputError("That is not a CWA key. Copy it from your account at opendata.cwa.gov.tw.")
    url = os.environ.get(JSON_RELAY_VARIABLE) or (CWA_JSON_URL if api_key is None else CWA_KEYED_URL)
    return _parse_reply(fetch_feed("CWA", url, (api_key or "").strip(), allow_legacy_root=True))


def is_source_enabled(relay_variable: str) -> bool:
    """Return whether to request the keyless source of CWA whose relay is named by `relay_variable`.

    A relay for the storms implies that CWA is not to be contacted directly, so it disables those without one.
    """
    has_storm_relay = any(map(os.environ.get, (JSON_RELAY_VARIABLE, KMZ_RELAY_VARIABLE)))
    return bool(os.environ.get(relay_variable)) or not has_storm_relay


def _list_sources(api_key: str | None) -> dict[str, Callable[[], TrackParseResult | None]]:
    """Return the fetch function of each enabled source, in order of preference."""
    sources: dict[str, Callable[[], TrackParseResult | None]] = {}
    if api_key is not None or is_source_enabled(JSON_RELAY_VARIABLE):
        sources["JSON"] = lambda: fetch_active_storms(api_key)
    if is_source_enabled(KMZ_RELAY_VARIABLE):
        sources["KMZ"] = _fetch_kmz
    return sources


def _fetch_kmz() -> TrackParseResult | None:
    url = os.environ.get(KMZ_RELAY_VARIABLE) or CWA_KMZ_URL
    return _parse_reply(fetch_feed("CWA", url, allow_legacy_root=True), is_kmz=True)


def _parse_reply(body: bytes, is_kmz: bool = False) -> TrackParseResult | None:
    try:
        return None if is_kmz and _is_kmz_empty(body) else read_tracks(body)
    except NoStormError:
        return None
    except (ValueError, RecursionError):
        pass
    # Raised outside the handler, so that no chained error retains the response, which may echo the key.
    raise build_format_error("CWA")


def _is_kmz_empty(body: bytes) -> bool:
    """Return whether `body` is blank or has no placemarks, as when no storm is active."""
    members = [data for _, data in iter_zip_members(body)] if is_zip(body) else [body]
    kml_documents = [data for data in members if b"<kml" in data]
    return not body.strip() or (
        bool(kml_documents) and not any(b"<Placemark" in data for data in kml_documents)
    )


def _select_newest_reply(replies: dict[str, TrackParseResult], failures: dict[str, Message]) -> ActiveStorms:
    """Return the storms of the newest of `replies`, with the reason that each other source is unused."""
    messages = [
        _SOURCE_FAILED.with_values(source=source, reason=reason) for source, reason in failures.items()
    ]
    if not replies:
        return ActiveStorms([], messages)
    times = {source: _get_newest_fix_time(reply) for source, reply in replies.items()}
    newest_source = max(times, key=times.__getitem__)
    messages += [
        _SOURCE_IS_OLD.with_values(source=source, time=time)
        for source, time in times.items()
        if source != newest_source
    ]
    newest = replies[newest_source]
    messages += [_REPLY_REPAIRED.with_values(name="CWA", repair=repair) for repair in newest.report.repairs]
    return ActiveStorms(newest.tracks, messages)


def _combine_failures(failures: dict[str, Message]) -> FeedError:
    first, *others = dict.fromkeys(failures.values())
    if not others:
        return FeedError(first.template, **first.values)
    return FeedError("As JSON: {as_json} As KMZ: {as_kmz}", as_json=failures["JSON"], as_kmz=failures["KMZ"])


def _get_newest_fix_time(reply: TrackParseResult) -> np.datetime64:
    return max(track.last_observed_time for track in reply.tracks)
