"""One reader per track format.

Each returns a table of fixes in internal units, indexed by row number, for `cleaning.clean_tracks`. It has
`time`, `lat`, `lon`, `storm` (any key that distinguishes the file's storms), and any other `Track` fields
that the format provides. The rows of a bulletin also have `issue_time`, `agency` and `member`.
A storm has ended if its last row has `ended_at` equal to `time`, or is `is_final` and past its peak.
"""
