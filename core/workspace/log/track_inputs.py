"""Record fixes and bulletins, from a file, a feed or the fix editor."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...tracks.merging import attach_bulletins, diff_tracks, get_bulletins
from ...tracks.serialization import StoredTrack
from ...tracks.track import Track
from ..workspace import Workspace
from .entries import TYPED_SOURCE, Kind, LogEntry, TrackUpdate, build_entry
from .input_log import get_newest_time
from .recording import add_entry, select_feed_entries


def add_track(workspace: Workspace, track: Track, **origin: Any) -> bool:
    """Add the fixes and bulletins of `track`. Return whether an entry was appended."""
    if not track.bulletins:
        track.get_history()  # rejects a track with no observed fix
    changes: Track | None = replace(track, bulletins=get_bulletins(track))
    if origin.get("is_feed") and (feed_track := select_feed_entries(workspace.log).storm) is not None:
        changes = diff_tracks(feed_track, track)
    if changes is None:
        return False
    return add_entry(workspace, build_track_entry(TrackUpdate(StoredTrack.from_track(changes)), **origin))


def edit_track(workspace: Workspace, before: Track, after: Track) -> bool:
    """Record the difference between two versions of the storm, or of its part up to some time.

    Fixes and bulletins that are in neither version stay as they are.
    """
    changes = diff_tracks(before, after)
    deleted_fixes = (
        np.setdiff1d(before.get_history().time, after.get_history().time).astype(np.int64).tolist()
    )
    deleted_bulletins = {bulletin.key for bulletin in get_bulletins(before)} - {
        bulletin.key for bulletin in get_bulletins(after)
    }
    if changes is None and not deleted_fixes and not deleted_bulletins and before.name == after.name:
        return False
    if changes is None:
        changes = replace(after.get_history().take(slice(-1, None)), bulletins=())
    # A changed fix or bulletin is deleted first, so that a cleared value is not filled from the old one.
    deleted_bulletins |= {bulletin.key for bulletin in changes.bulletins}
    deleted_fixes += changes.time.astype(np.int64).tolist()
    update = TrackUpdate(
        StoredTrack.from_track(attach_bulletins(changes, changes.bulletins)),
        is_edit=True,
        deleted_fixes=tuple(deleted_fixes),
        deleted_bulletins=tuple(sorted(deleted_bulletins)),
    )
    return add_entry(workspace, build_track_entry(update, source=TYPED_SOURCE))


def build_track_entry(update: TrackUpdate, **origin: Any) -> LogEntry:
    """Return the entry of `update`, dated by its newest fix or bulletin."""
    time = get_newest_time(update.track)
    kind: Kind = "bulletin" if update.track.bulletins else "fixes"
    return build_entry(kind, update, valid_time=time, available_at=time, **origin)
