"""The parse report: what a reader detected, repaired and dropped."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import pandas as pd

from ...errors import InputError
from ...language import Message, tr, tr_plural

MAX_LISTED_ROWS = 6
MAX_QUOTE_LENGTH = 60
ReportText = Message | str  # A plain string is a name or a number, and is not translated.


def quote_text(text: object) -> str:
    """Quote `text` for a message, truncated to `MAX_QUOTE_LENGTH`, with unprintable characters replaced."""
    full_text = str(text)
    printable = "".join(char if char.isprintable() else " " for char in full_text[:MAX_QUOTE_LENGTH])
    return f"'{printable}…'" if len(full_text) > MAX_QUOTE_LENGTH else f"'{printable}'"


def quote_list(items: Iterable[object], max_count: int = 12) -> str:
    """Quote and join the first `max_count` distinct, non-empty `items`."""
    names = [quote_text(text) for text in dict.fromkeys(items) if text != ""]
    return ", ".join(names[:max_count] + ["…"] * (len(names) > max_count))


@dataclass(frozen=True)
class Repair:
    """One kind of repair, and the rows that it applies to. Rows are numbered from 1, as in a spreadsheet."""

    message: ReportText
    rows: tuple[int, ...] = ()
    part: str = ""
    dropped: bool = False

    @property
    def reason(self) -> str:
        """`message` in the current language."""
        return str(self.message)

    def __str__(self) -> str:
        count, rows = len(self.rows), ", ".join(map(str, self.rows[:MAX_LISTED_ROWS]))
        if count > MAX_LISTED_ROWS:
            rows = tr("{rows} and {count:,} more", rows=rows, count=count - MAX_LISTED_ROWS)
        if self.dropped:
            rows = tr_plural("row {rows} dropped", "rows {rows} dropped", count, rows=rows)
        elif count:
            rows = tr_plural("row {rows}", "rows {rows}", count, rows=rows)
        location = ", ".join(filter(None, (self.part, rows)))
        return f"{location}: {self.reason}" if location else self.reason


@dataclass(frozen=True)
class ParseReport:
    """Facts and repairs collected while a file is parsed. `part` is the current zip member or sheet."""

    facts: dict[ReportText, list[ReportText]] = field(default_factory=dict)
    repairs: list[Repair] = field(default_factory=list)
    part: str = ""

    def with_part(self, part: str) -> Self:
        """Return a view that writes to this report, and attributes new repairs to `part`."""
        return replace(self, part=" / ".join(filter(None, (self.part, part))))

    def merge(self, other: "ParseReport") -> None:
        """Add the facts and repairs of `other` to this report."""
        self.repairs.extend(other.repairs)
        for topic, values in other.facts.items():
            for value in values:
                self.add_fact(topic, value)

    def add_fact(self, topic: ReportText, value: ReportText) -> None:
        """Record `value` under `topic`, unless it is already there."""
        values = self.facts.setdefault(topic, [])
        if value not in values:
            values.append(value)

    def add_repair(self, message: ReportText, rows: Iterable[int] | None = None) -> None:
        """Record a repair to `rows`, or to the whole file if `rows` is `None`.

        Empty `rows` record nothing.
        """
        row_numbers = () if rows is None else tuple(sorted(map(int, rows)))
        if row_numbers or rows is None:
            self.repairs.append(Repair(message, row_numbers, self.part))

    def add_dropped_rows(self, reason: ReportText, rows: Iterable[int]) -> None:
        """Record that `rows` were dropped for `reason`. Empty `rows` record nothing."""
        if row_numbers := tuple(sorted(map(int, rows))):
            self.repairs.append(Repair(reason, row_numbers, self.part, dropped=True))

    def require_valid_majority(self, valid_count: int, content: ReportText) -> None:
        """Raise `InputError` if `valid_count` is 0 or below the dropped row count (a file-level fault)."""
        drops = [repair for repair in self.repairs if repair.dropped]
        if drops and sum(len(repair.rows) for repair in drops) > valid_count:
            largest_drop = max(drops, key=lambda repair: len(repair.rows))
            # The earliest repair to that row is the cause, such as an unreadable number.
            cause = next(
                repair
                for repair in self.repairs
                if repair.part == largest_drop.part and largest_drop.rows[0] in repair.rows
            )
            raise InputError("Most rows cannot be used. See {cause}", cause=replace(cause, dropped=False))
        if not valid_count:
            raise InputError(
                "The file has no {content}. Add rows below the header, or choose another file.",
                content=content,
            )

    def format_facts(self) -> dict[str, str]:
        """Return the facts by topic, in the current language."""
        values_by_topic: dict[str, list[str]] = {}
        for topic, values in self.facts.items():
            values_by_topic.setdefault(str(topic), []).extend(map(str, values))
        return {topic: "; ".join(dict.fromkeys(values)) for topic, values in values_by_topic.items()}

    def format_lines(self) -> list[str]:
        """Return a line of text for each topic and each repair."""
        return [
            *(f"{topic}: {value}" for topic, value in self.format_facts().items()),
            *map(str, self.repairs),
        ]

    def to_frame(self) -> pd.DataFrame:
        """Return a table of every repaired or dropped row. `format_lines` truncates long row lists."""
        rows = [
            (repair.part, row, "dropped" if repair.dropped else "repaired", repair.reason)
            for repair in self.repairs
            for row in repair.rows or [None]
        ]
        return pd.DataFrame(rows, columns=["part", "row", "action", "reason"]).astype({"row": "Int64"})
