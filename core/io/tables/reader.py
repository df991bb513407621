"""The table reader: parses a text file or a workbook into tables."""

from ...errors import InputError
from ...language import Message
from .delimited import parse_delimited_table
from .files import check_file_size, decode_text, is_zip
from .headers import Vocabulary
from .options import TableOptions, format_option_name
from .report import ParseReport, quote_list
from .table import Table, require_header
from .workbook import is_workbook, parse_workbook_tables


def read_tables(
    data: bytes, vocabulary: Vocabulary, options: TableOptions, report: ParseReport
) -> list[Table]:
    """Parse `data` into one table for a text file, or the sheets of a workbook that match the most roles."""
    check_file_size(len(data))
    if not is_workbook(data):
        if is_zip(data):
            raise InputError("This is a zip file. Unzip it, and give the table that is inside.")
        return [parse_delimited_table(decode_text(data, options.encoding, report), vocabulary, report)]
    sheets = parse_workbook_tables(data, vocabulary, options.sheet, report)
    best = max(sheets, key=lambda table: (len(table.cells) > 0, len(table.roles)))
    require_header(best.headers, best.roles)
    tables = [table for table in sheets if table is best or (len(table.cells) and table.roles == best.roles)]
    sheet_names = [table.sheet for table in tables]
    report.add_fact(Message("Layout"), Message("workbook, sheet {names}", names=quote_list(sheet_names)))
    if skipped_sheets := quote_list(
        table.sheet for table in sheets if len(table.cells) and table.sheet not in sheet_names
    ):
        message = Message(
            "Not read, because the columns differ: sheet {names}. To read one, choose it ({option}).",
            names=skipped_sheets,
            option=format_option_name("sheet"),
        )
        report.add_repair(message)
    return tables


def read_table_outline(
    data: bytes, vocabulary: Vocabulary, options: TableOptions
) -> tuple[list[str], list[str]]:
    """Return the headers and sheet names of `data` as option choices, even if its rows are invalid."""
    scratch_report = ParseReport()
    if not is_workbook(data):
        return read_tables(data, vocabulary, options, scratch_report)[0].headers, []
    sheets = parse_workbook_tables(data, vocabulary, None, scratch_report)
    best = max(sheets, key=lambda table: (table.sheet == options.sheet, len(table.roles)))
    return best.headers, [table.sheet for table in sheets]
