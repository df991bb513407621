"""Reader options for any table, their names in messages, and the error that asks the user to set one."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from ...errors import InputError
from ...language import Message

MAX_CHOICES = 12  # The number of columns or stations that an `AmbiguousInputError` offers.
OptionFormatter = Callable[[str], str | Message]


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """Options that override detection; `None` detects the value. Columns are named by header, in any case."""

    encoding: str | None = None
    sheet: str | None = None
    time: str | None = None
    time_zone: str | None = None  # for times without a zone: "UTC", "+08:00", "Asia/Taipei"
    date_order: str | None = None  # one of `dates.DATE_ORDERS`
    decimal: str | None = None  # "." or ","


def format_option_flag(option: str) -> str:
    """Format `option` as a command-line flag: "time_zone" becomes "--time-zone"."""
    return "--" + option.replace("_", "-")


_OPTION_FORMATTER: ContextVar[OptionFormatter] = ContextVar("option_formatter", default=format_option_flag)


def format_option_name(option: str) -> str | Message:
    """Format `option` as the current interface names it. A column option ends in "_column"."""
    return _OPTION_FORMATTER.get()(option)


@contextmanager
def use_option_formatter(formatter: OptionFormatter) -> Iterator[None]:
    """Format option names with `formatter` in this context: a page's labels, or a file's own flags."""
    token = _OPTION_FORMATTER.set(formatter)
    try:
        yield
    finally:
        _OPTION_FORMATTER.reset(token)


class AmbiguousInputError(InputError):
    """The file has several interpretations. `replace(options, **{error.field: value})` selects one.

    `question` describes the ambiguity in full sentences. `option` is as for `format_option_name`. `choices`
    maps each valid value to its label; a page shows a button for each.
    """

    def __init__(self, question: Message, option: str, choices: Mapping[str, Message | str]) -> None:
        self.question, self.choices = question, dict(choices)
        self.field = option.removesuffix("_column")
        super().__init__(
            "{question} Set {option} to one of these: {choices}.",
            question=question,
            option=format_option_name(option),
            choices=_ChoiceList(self.choices),
        )


class _ChoiceList:
    """Option values with their labels, translated when converted to a string."""

    def __init__(self, labels: Mapping[str, Message | str]) -> None:
        self.labels = labels

    def __str__(self) -> str:
        quoted_values = {value: value if value.isalnum() else f"'{value}'" for value in self.labels}
        return ", ".join(
            quoted_values[value] if str(label) == value else f"{quoted_values[value]} ({label})"
            for value, label in self.labels.items()
        )
