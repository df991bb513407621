"""Page parameters, such as the open tab. They are part of the URL, and persist across reloads.

Each `bind_*` function draws a widget and returns its value. `widget` is a Streamlit function, such as
`st.radio` or `st.sidebar.slider`, and receives `widget_options`. `name` is the URL parameter. Options must be
stable codes, with labels from `format_func`, so that a link is the same in every language.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import streamlit as st

from core.language import ENGLISH, use_language
from pages.common.state.client import load_params, save_params
from pages.common.state.link_params import LINK_PARAMETERS
from pages.common.state.session import bind_value

Option = TypeVar("Option")
Number = TypeVar("Number", int, float)
Widget = Callable[..., Any]

MAX_VALUE_LENGTH = 2000
_SEPARATOR = "|"


def bind_choice(
    widget: Widget, label: str, options: Iterable[Option], name: str, default: Option, **widget_options: Any
) -> Option:
    """Draw a single-choice widget, and return the selected option."""
    option_list = list(options)
    matches = _match_option(get_param(name), option_list, widget_options.get("format_func"))
    value = matches[0] if matches else default
    widget(label, option_list, **widget_options, **_bind_param(name, value, default, str))
    return value


def bind_choices(
    widget: Widget,
    label: str,
    options: Iterable[Option],
    name: str,
    default: Iterable[Option] = (),
    **widget_options: Any,
) -> list[Option]:
    """Draw a multiple-choice widget, and return the selected options."""
    option_list, default_list, text = list(options), list(default), get_param(name)
    parts = [] if text is None else text.split(_SEPARATOR)
    matches = [
        option
        for part in parts
        for option in _match_option(part, option_list, widget_options.get("format_func"))
    ]
    value = (
        default_list if text is None else list(dict.fromkeys(matches))[: widget_options.get("max_selections")]
    )
    widget(label, option_list, **widget_options, **_bind_param(name, value, default_list, _join_values))
    return value


def bind_number(
    widget: Widget,
    label: str,
    minimum: Number,
    maximum: Number,
    name: str,
    default: Number,
    **widget_options: Any,
) -> Number:
    """Draw a numeric widget. A stored value outside `minimum` to `maximum` falls back to `default`."""
    numbers = _parse_numbers(get_param(name), minimum, maximum)
    value = numbers[0] if len(numbers) == 1 else default
    widget(label, minimum, maximum, **widget_options, **_bind_param(name, value, default, str))
    return value


def bind_range(
    widget: Widget, label: str, minimum: Number, maximum: Number, name: str, **widget_options: Any
) -> tuple[Number, Number]:
    """Draw a range slider, whose default is (`minimum`, `maximum`)."""
    bounds = sorted(_parse_numbers(get_param(name), minimum, maximum))
    value = (bounds[0], bounds[1]) if len(bounds) == 2 else (minimum, maximum)
    widget(
        label,
        minimum,
        maximum,
        **widget_options,
        **_bind_param(name, value, (minimum, maximum), _join_values),
    )
    return value


def bind_toggle(widget: Widget, label: str, name: str, default: bool = False, **widget_options: Any) -> bool:
    """Draw a boolean widget, and return its state."""
    value = {"true": True, "false": False}.get(get_param(name) or "", default)
    widget(label, **widget_options, **_bind_param(name, value, default, lambda is_on: str(is_on).lower()))
    return value


def bind_text(widget: Widget, label: str, name: str, default: str = "", **widget_options: Any) -> str:
    """Draw a text widget, and return its content."""
    text = get_param(name)
    value = default if text is None else text[: widget_options.get("max_chars")]
    widget(label, **widget_options, **_bind_param(name, value, default, str))
    return value


def bind_tabs(titles: Mapping[str, str], name: str = "view") -> dict[str, Any]:
    """Draw tabs from `titles` (code: label), and return containers by code. Fill one only `if tab.open`."""
    codes, labels = list(titles), list(titles.values())
    matches = _match_option(get_param(name), codes, titles.__getitem__)
    open_label = titles[matches[0]] if matches else labels[0]
    binding = _bind_param(name, open_label, labels[0], lambda label: codes[labels.index(label)])
    return dict(zip(codes, st.tabs(labels, **binding), strict=True))


def get_param(name: str) -> str | None:
    """Return the current page's parameter `name`, or None if it is unset."""
    assert name not in LINK_PARAMETERS, f"'{name}' names a setting of the scenario"
    return get_params().get(name)


def set_param(name: str, text: str | None, page: str | None = None) -> None:
    """Set the parameter `name` of `page` (default: the current page). A `text` of None resets it."""
    other_params = {other_name: value for other_name, value in get_params(page).items() if other_name != name}
    replace_params(other_params if text is None else other_params | {name: text}, page)


def set_current_page(page: str) -> None:
    """Load the parameters of `page`, and make it the page that this module reads and writes by default."""
    st.session_state["page"] = page
    st.session_state[_get_item_name(page)] = get_params(page)


def get_params(page: str | None = None) -> dict[str, str]:
    """Return all parameters of `page` (default: the current page). This tab's values precede stored ones."""
    item_name = _get_item_name(page)
    params: dict[str, str] | None = st.session_state.get(item_name)
    return load_params(item_name) if params is None else params


def replace_params(params: Mapping[str, str], page: str | None = None) -> None:
    """Replace and store all parameters of `page`, truncating each value to `MAX_VALUE_LENGTH`."""
    st.session_state[_get_item_name(page)] = truncated_params = {
        name: text[:MAX_VALUE_LENGTH] for name, text in params.items()
    }
    save_params(_get_item_name(page), truncated_params)


def join_url_values(values: Iterable[str]) -> str:
    """Join the `values` of a repeated URL parameter into one parameter value."""
    return _SEPARATOR.join(values)


def _get_item_name(page: str | None) -> str:
    return f"view/{page or st.session_state['page']}"


def _bind_param(name: str, value: Any, default: Any, format_value: Callable[[Any], str]) -> dict[str, Any]:
    page = st.session_state["page"]
    return bind_value(
        name,
        value,
        lambda selected: set_param(
            name, None if selected in (default, None) else format_value(selected), page
        ),
    )


def _join_values(values: Iterable[Any]) -> str:
    return _SEPARATOR.join(map(str, values))


def _match_option(
    text: str | None, options: list[Option], format_label: Callable[[Option], str] | None
) -> list[Option]:
    """Return a list of at most one option that matches `text` by code, or else by English label."""
    if text is None:
        return []
    matches = [option for option in options if str(option) == text]
    if not matches and format_label is not None:
        with use_language(ENGLISH):
            matches = [option for option in options if format_label(option) == text]
    return matches[:1]


def _parse_numbers(text: str | None, minimum: Number, maximum: Number) -> list[Number]:
    try:
        values = [type(minimum)(part) for part in (text or "").split(_SEPARATOR)]
    except ValueError:
        return []
    return [value for value in values if minimum <= value <= maximum]
