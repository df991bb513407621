"""Formatting of messages and probabilities, in the current language and the display time zone."""

from collections.abc import Iterable

import numpy as np

from ...language import Message, tr
from ...times import UTC_DISPLAY_ZONE, DisplayZone

MIN_REPORTED_PROBABILITY, MAX_REPORTED_PROBABILITY = 0.01, 0.99


def format_message(message: Message, time_zone: DisplayZone = UTC_DISPLAY_ZONE) -> str:
    """Translate `message`, and format its `datetime64` parameters in `time_zone`."""
    times = {
        name: time_zone.format_time_with_zone(value)
        for name, value in message.values.items()
        if isinstance(value, np.datetime64)
    }
    return str(message.with_values(**times))


def format_messages(messages: Iterable[Message], time_zone: DisplayZone = UTC_DISPLAY_ZONE) -> list[str]:
    """Format each message, and drop repeated texts."""
    return list(dict.fromkeys(format_message(message, time_zone) for message in messages))


def format_probability(probability: float) -> str:
    """Format `probability` as a percentage, bounded at 1% and 99%: a finite sample cannot support 0 or 1."""
    if probability < MIN_REPORTED_PROBABILITY:
        return tr("under 1%")
    return tr("over 99%") if probability > MAX_REPORTED_PROBABILITY else f"{probability:.0%}"
