"""The public Python functions for a scenario's charts, messages and export files."""

from collections.abc import Callable

from ..errors import InputError
from ..language import ENGLISH, LANGUAGES, use_language
from ..times import TAIWAN_DISPLAY_ZONE, UTC_DISPLAY_ZONE, DisplayZone
from ..workspace.scenario import Scenario
from .charts.chart import Chart
from .charts.forecast import build_track_chart
from .charts.hydrograph import build_inflow_chart
from .charts.reservoir import build_plan_chart
from .exports.briefing import render_briefing
from .exports.workbook import build_workbook
from .text.messages import format_messages

CHART_BUILDERS: dict[str, Callable[[Scenario, DisplayZone], Chart]] = {
    "track": build_track_chart,
    "inflow": build_inflow_chart,
    "release": build_plan_chart,
}


def chart(scenario: Scenario, subject: str, lang: str = ENGLISH, utc: bool = False) -> Chart:
    """Build a chart of `scenario`.

    Args:
        scenario: The scenario to plot.
        subject: "track", "inflow" or "release".
        lang: The language of the labels: "en" or "zh-TW".
        utc: Whether to display times in UTC instead of Taiwan time. The table is always in UTC.

    Returns:
        A `Chart`, with the Plotly `figure` and the DataFrame `table` that it draws.

    Raises:
        InputError: If `subject` or `lang` is unknown, or the result cannot be computed for `scenario`.
    """
    if subject not in CHART_BUILDERS:
        raise InputError(
            "Unknown chart '{name}'. Choose one of: {names}.", name=subject, names=", ".join(CHART_BUILDERS)
        )
    with use_language(_validate_language(lang)):
        return CHART_BUILDERS[subject](scenario, _get_time_zone(utc))


def notes_of(scenario: Scenario, lang: str = ENGLISH, utc: bool = False) -> list[str]:
    """List the inflow forecast's messages: which inputs it used, and its warnings.

    Args:
        scenario: The scenario whose inflow forecast is described.
        lang: The language of the messages: "en" or "zh-TW".
        utc: Whether to format times in UTC instead of Taiwan time.

    Returns:
        The text of each message, without duplicates.

    Raises:
        InputError: If `lang` is unknown, or the inflow cannot be forecast for `scenario`.
    """
    with use_language(_validate_language(lang)):
        return format_messages(scenario.list_inflow_messages(), _get_time_zone(utc))


def briefing(scenario: Scenario, lang: str = ENGLISH, utc: bool = False) -> str:
    """Render the one-page briefing of `scenario`.

    Args:
        scenario: The scenario to report.
        lang: The language of the briefing: "en" or "zh-TW".
        utc: Whether to display times in UTC instead of Taiwan time.

    Returns:
        An HTML document that needs no network. A section that cannot be computed is replaced by the reason.

    Raises:
        InputError: If `lang` is unknown.
    """
    with use_language(_validate_language(lang)):
        return render_briefing(scenario, _get_time_zone(utc))


def workbook(scenario: Scenario, lang: str = ENGLISH, utc: bool = False) -> bytes:
    """Export the results and settings of `scenario` to Excel.

    Args:
        scenario: The scenario to export.
        lang: The language of the sheet names and the text: "en" or "zh-TW".
        utc: Whether to format times within text in UTC instead of Taiwan time. Time columns are always UTC.

    Returns:
        The bytes of an .xlsx file. If a sheet cannot be computed, the Settings sheet states the reason.

    Raises:
        InputError: If `lang` is unknown.
    """
    with use_language(_validate_language(lang)):
        return build_workbook(scenario, _get_time_zone(utc))


def _get_time_zone(utc: bool) -> DisplayZone:
    return UTC_DISPLAY_ZONE if utc else TAIWAN_DISPLAY_ZONE


def _validate_language(lang: str) -> str:
    if lang not in LANGUAGES:
        raise InputError(
            "Unknown language '{name}'. Choose one of: {names}.", name=lang, names=", ".join(LANGUAGES)
        )
    return lang
