"""Tables go to standard output, and everything else to standard error."""

import errno
import sys
from collections.abc import Iterable

import pandas as pd

from ..io.tables.report import ParseReport
from ..language import Message
from ..reporting.exports.tables import encode_csv
from ..reporting.text.messages import format_messages


def print_table(table: pd.DataFrame) -> None:
    """Print `table` to standard output as CSV."""
    print_text(encode_csv(table))


def print_text(text: str) -> None:
    """Write `text` to standard output as UTF-8, regardless of the terminal's encoding."""
    try:
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
    except OSError as error:
        if error.errno == errno.EINVAL:  # Windows reports a closed pipe like this.
            raise BrokenPipeError from None
        raise


def print_stderr(message: str) -> None:
    """Print `message` to standard error."""
    print(message, file=sys.stderr)


def print_messages(messages: Iterable[Message]) -> None:
    """Print `messages` to standard error."""
    for text in format_messages(messages):
        print_stderr(text)


def print_parse_report(report: ParseReport, heading: str | None = None) -> None:
    """Print the lines of `report` to standard error, indented under `heading` if there is one."""
    lines = report.format_lines()
    print_stderr("\n".join(lines) if heading is None else "\n  ".join([heading, *lines]))
