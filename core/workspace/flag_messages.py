"""The messages that name each flagged reading, its cause, and what is used instead."""

from collections.abc import Iterable, Sequence
from itertools import groupby

import pandas as pd

from ..arrays import DAY
from ..io.gauges.columns import COLUMN_BY_ROLE, ROLE_LABELS
from ..language import WARNING, Message
from ..records.quality.flags import Check, Flag, ReadingKey, Screening

FLAG_CODE = "reading_flagged"
MAX_LISTED_GROUPS = 8
_QUANTITIES = {column: ROLE_LABELS[role] for role, column in COLUMN_BY_ROLE.items()}
_VALUE_FORMATS = {
    "rain_mm": "{:,.1f} mm",
    "inflow_cms": "{:,.0f} m³/s",
    "release_cms": "{:,.0f} m³/s",
    "level_m": "{:,.2f} m",
    "storage_m3": "{:,.0f} m³",
}
_CAUSES: dict[Check, Message] = {
    "marked": Message("the file marks the value as bad"),
    "date": Message("the date does not fit the other readings"),
    "range": Message("the value is impossible at this reservoir"),
    "spike": Message("the value is far from its neighbours"),
    "rate": Message("the change is implausibly fast"),
    "dropout": Message("the value drops suddenly to zero"),
    "flat": Message("the gauge seems to be stuck"),
    "balance": Message("the level, inflow and release do not balance"),
    "dry_rise": Message("the inflow rises with no rain"),
    "unverified": Message("the reservoir would be nearly empty, and no other reading confirms that"),
}
_SUBSTITUTES = {
    "rain_mm": Message("The predicted rain is used instead."),
    "inflow_cms": Message("The predicted inflow is used instead."),
    "release_cms": Message("The last valid release is used instead."),
    "level_m": Message("The level is taken from the last valid reading instead."),
    "storage_m3": Message("It is not used."),
}
_ESTIMATE_USED = Message("The estimate from the water balance, {estimate}, is used instead.")
_SUSPECT_USED = Message("It is used all the same, so check it.")
_READING_FLAGGED = Message(
    "The {quantity} of {value} at {time} is flagged: {cause}. {outcome}", FLAG_CODE, WARNING
)
_READINGS_FLAGGED = Message(
    "The {quantity} is flagged in {count:,} readings from {first}, the last being {value} at {time}: "
    "{cause}. {outcome}",
    FLAG_CODE,
    WARNING,
)
_ROW_FLAGGED = Message(
    "The readings dated {time} are flagged: {cause}. They are not used, and do not change the issue time.",
    FLAG_CODE,
    WARNING,
)
_GAUGE_STOPPED = Message(
    "The {quantity} readings end at {time}, but other gauges go on. Check that gauge.",
    "gauge_stopped",
    WARNING,
)
_OTHERS_FLAGGED = Message("Earlier readings that are flagged and not used: {count:,}.", "earlier_flags")
_TYPED_VALUE_SUSPECT = Message(
    "The {quantity} is given as {value}, but {cause}. It is used as given, so check it.",
    "typed_suspect",
    WARNING,
)
_CONFIRMATION_UNUSED = Message(
    "There is no reading at {time} to confirm. Check the time and its zone.", "confirmation_unused", WARNING
)
_INFLOW_ESTIMATED = Message(
    "Hours whose inflow is estimated from the level and the release: {count:,}.", "inflow_estimated"
)


def group_recent_flags(screening: Screening) -> list[list[Flag]]:
    """Group the flags by column and grade, or misdated ones by row. Omit those over a day old.

    Each group is in order of time, and the group with the newest flag is first.
    """

    def get_group_key(flag: Flag) -> tuple[str, bool]:
        return str(flag.time) if flag.check == "date" else flag.column, flag.is_rejected

    recent = [flag for flag in screening.flags if flag.time > screening.now - DAY or flag.check == "date"]
    groups = [list(group) for _, group in groupby(sorted(recent, key=get_group_key), get_group_key)]
    return sorted(groups, key=lambda group: group[-1].time, reverse=True)[:MAX_LISTED_GROUPS]


def describe_flag_group(group: Sequence[Flag]) -> Message:
    """Describe one group from `group_recent_flags`, with the value and the cause of its newest flag."""
    flag = group[-1]
    if flag.check == "date":
        return _ROW_FLAGGED.with_values(time=flag.time, cause=_CAUSES[flag.check])
    outcome = _SUBSTITUTES[flag.column] if flag.is_rejected else _SUSPECT_USED
    if flag.is_rejected and flag.estimate is not None:
        outcome = _ESTIMATE_USED.with_values(estimate=_VALUE_FORMATS[flag.column].format(flag.estimate))
    message = _READING_FLAGGED
    if len(group) > 1:
        message = _READINGS_FLAGGED.with_values(count=len(group), first=group[0].time)
    return _add_flag_values(message, flag).with_values(time=flag.time, outcome=outcome)


def list_screening_messages(screening: Screening) -> list[Message]:
    """Return warnings on recent flags and stopped gauges, then counts of other flags and of estimates."""
    groups = group_recent_flags(screening)
    messages = [describe_flag_group(group) for group in groups]
    messages += [
        _GAUGE_STOPPED.with_values(quantity=_QUANTITIES[column], time=time)
        for column, time in screening.stopped_gauges.items()
    ]
    listed = {flag for group in groups for flag in group}
    if other_count := sum(flag.is_rejected and flag not in listed for flag in screening.flags):
        messages.append(_OTHERS_FLAGGED.with_values(count=other_count))
    if estimated_times := screening.get_estimated_times("inflow_cms"):
        messages.append(_INFLOW_ESTIMATED.with_values(count=len(estimated_times)))
    return messages


def list_unmatched_confirmations(
    confirmed: Iterable[ReadingKey], readings: pd.DataFrame | None
) -> list[Message]:
    """Return a warning for each hour in `confirmed` that is not a row of `readings`."""
    times = {time for time, _ in confirmed if readings is None or time not in readings.index}
    return [_CONFIRMATION_UNUSED.with_values(time=time) for time in sorted(times)]


def describe_typed_values(flags: Iterable[Flag]) -> list[Message]:
    """Return a warning for each of `flags`, which are of settings that override the readings."""
    return [_add_flag_values(_TYPED_VALUE_SUSPECT, flag) for flag in flags]


def _add_flag_values(message: Message, flag: Flag) -> Message:
    value = _VALUE_FORMATS[flag.column].format(flag.value)
    return message.with_values(quantity=_QUANTITIES[flag.column], value=value, cause=_CAUSES[flag.check])
