"""The widget of a setting, derived from its declaration."""

from typing import Any

import streamlit as st

from core.language import tr
from core.reporting.text.inputs import format_setting_value
from core.workspace.settings import LIMIT_FIELDS, SETTINGS
from pages.common.state import session


def show_setting(name: str, container: Any = st, widget: str | None = None, **overrides: Any) -> None:
    """Draw the widget that edits the setting `name` in `container`.

    `widget` names another Streamlit function than the one that the type implies, such as "radio".
    `overrides` are arguments of that function. A number field has no bounds of its own, so that a value out
    of range gets the same message as on the command line.
    """
    setting, scenario = SETTINGS[name], session.get_scenario()
    arguments: dict[str, Any] = {"help": setting.tooltip and str(setting.tooltip)}
    displayed_default = None
    if setting.is_boolean:
        default_widget = "toggle"
    elif setting.bounds is None:
        default_widget = "selectbox" if setting.options else "text_area"
        if setting.options:
            arguments |= {
                "options": setting.options,
                "format_func": lambda option: format_setting_value(setting, option),
            }
        if setting.options and setting.placeholder:
            arguments |= {"index": None, "placeholder": str(setting.placeholder)}
    elif isinstance(setting.default, int):
        default_widget = "number_input"
    elif setting.default is not None:
        default_widget, (minimum, maximum) = "slider", map(float, setting.bounds)
        arguments |= {"min_value": minimum, "max_value": maximum, "step": float(setting.step), "format": "%g"}
    else:
        default_widget = "number_input"
        arguments |= {"value": None, "step": float(setting.step), "format": "%g"}
        if setting.column and scenario.get_effective_value(name) != getattr(scenario, name):
            arguments["placeholder"] = tr("From the readings")
        elif setting.placeholder:
            arguments["placeholder"] = str(setting.placeholder)
        elif name in (*LIMIT_FIELDS, "threshold_cms"):
            displayed_default = float(scenario.get_effective_value(name))
    widget_function = getattr(container, widget or default_widget)
    binding = {} if "key" in overrides else session.bind_setting(name, displayed_default)
    widget_function(str(setting.label), **arguments | binding | overrides)


def show_level_input() -> None:
    """Draw the level input in the sidebar, if the reservoir has operating limits."""
    if session.get_scenario().reservoir.limits is not None:
        show_setting("level_m", st.sidebar)
