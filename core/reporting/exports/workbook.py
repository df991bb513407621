"""One Excel workbook of a scenario's results and settings."""

import io
from collections.abc import Callable

import pandas as pd

from ...errors import InputError
from ...language import tr
from ...times import DisplayZone
from ...tracks.table import build_track_export_table
from ...workspace.scenario import Scenario
from ..text.inputs import format_scenario_settings
from ..text.messages import format_messages
from ..text.past_floods import build_analog_table

# By default, XlsxWriter converts a storm named "=1+1" to a formula, and a URL to a hyperlink.
WRITER_OPTIONS = {"strings_to_formulas": False, "strings_to_urls": False}
COLUMN_WIDTH = 19


def build_workbook(scenario: Scenario, time_zone: DisplayZone) -> bytes:
    """Return the results and settings of `scenario` as the bytes of an .xlsx file.

    A sheet that raises `InputError` is omitted, and the Settings sheet states the reason.
    """
    settings_rows: list[tuple[str, str]] = []

    def build_inflow_sheet() -> pd.DataFrame:
        settings_rows.extend(format_scenario_settings(scenario, time_zone).items())
        settings_rows.extend(
            (tr("Note"), text) for text in format_messages(scenario.list_inflow_messages(), time_zone)
        )
        if scenario.note:
            settings_rows.append((tr("Note"), scenario.note))
        return scenario.inflow().table()

    def build_plan_sheet() -> pd.DataFrame:
        settings_rows.extend(
            (tr("Note"), text) for text in format_messages(scenario.list_release_messages(), time_zone)
        )
        return scenario.release().table()

    builders: dict[str, Callable[[], pd.DataFrame]] = {
        tr("Analogs"): lambda: build_analog_table(scenario.analogs(), scenario.reservoir.model),
        **({} if scenario.is_replay else {tr("Predicted track"): lambda: scenario.forecast().table()}),
        tr("Predicted inflow"): build_inflow_sheet,
        tr("Release plan"): build_plan_sheet,
        tr("Orders"): lambda: scenario.release().orders(),
    }
    result_sheets = {}
    for name, build_sheet in builders.items():
        try:
            result_sheets[name] = build_sheet()
        except InputError as error:
            settings_rows.append((tr("Omitted: {sheet}", sheet=name), str(error)))
    track_table = build_track_export_table([scenario.visible_track])
    return _encode_sheets(
        {tr("Track"): track_table, tr("Settings"): pd.DataFrame(settings_rows, columns=["setting", "value"])}
        | result_sheets
    )


def _encode_sheets(sheets: dict[str, pd.DataFrame]) -> bytes:
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer, engine="xlsxwriter", engine_kwargs={"options": WRITER_OPTIONS}) as writer:
        for name, table in sheets.items():
            # Excel has no time zones, so the header states UTC.
            time_headers = {column: f"{column} (UTC)" for column in table.select_dtypes("datetime")}
            table.rename(columns=time_headers).to_excel(
                writer, sheet_name=name, index=False, freeze_panes=(1, 0)
            )
            writer.sheets[name].set_column(0, len(table.columns), COLUMN_WIDTH)
    return buffer.getvalue()
