"""The current language, and translation of text into it.

The English text is the key in the gettext catalogues of `assets/translations`. Each key is a complete
sentence with named `str.format` fields, so that a translation can reorder them.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Final, Literal

from .paths import ASSETS

ENGLISH, CHINESE = "en", "zh-TW"
LANGUAGES = {ENGLISH: "English", CHINESE: "繁體中文"}

Severity = Literal["info", "warning", "error"]
INFO: Final = "info"
WARNING: Final = "warning"
ERROR: Final = "error"

# Chinese typography has a space between a Chinese and a Latin character, but none between two Chinese
# characters or next to Chinese punctuation. A space next to a field is replaced by a marker until the field's
# value is available.
_SPACE_MARKER, _HAN_CHARACTER, _PUNCTUATION = "\uffff", "[\u4e00-\u9fff]", "[，。、；：！？（）「」]"
_SPACE_NEXT_TO_FIELD = re.compile(r" (?=\**\{)|(?<=\}) (?! )|(?<=\}\*\*) ")
_REDUNDANT_SPACE = re.compile(
    # Between two Chinese characters, also across Markdown's bold markers.
    rf"(?:(?<={_HAN_CHARACTER})|(?<={_HAN_CHARACTER}\*\*)){_SPACE_MARKER}(?=\**{_HAN_CHARACTER})"
    # Next to Chinese punctuation.
    rf"|(?<={_PUNCTUATION}){_SPACE_MARKER}|{_SPACE_MARKER}(?={_PUNCTUATION})"
)

_LANGUAGE: ContextVar[str | None] = ContextVar("language", default=None)
_language_provider: Callable[[], str] = lambda: ENGLISH  # noqa: E731 (see `set_language_provider`)


def get_language() -> str:
    """Return the code of the current language."""
    return _LANGUAGE.get() or _language_provider()


def set_language_provider(provider: Callable[[], str]) -> None:
    """Take the language from `provider`, which may vary by client. `use_language` overrides it."""
    global _language_provider
    _language_provider = provider


@contextmanager
def use_language(code: str) -> Iterator[None]:
    """Set the current language to `code` within a `with` block."""
    token = _LANGUAGE.set(code)
    try:
        yield
    finally:
        _LANGUAGE.reset(token)


def tr(template: str, /, **values: object) -> str:
    """Translate `template` and substitute `values`. Without `values`, braces are left unchanged."""
    text = _load_catalogue(get_language()).get(template, template)
    return _format_template(text, values) if values else text


def tr_plural(singular: str, plural: str, count: int, /, **values: object) -> str:
    """Translate `singular` if `count` is 1, else `plural`. `count` is also a field of both templates."""
    english = singular if count == 1 else plural
    return _format_template(
        _load_catalogue(get_language()).get(singular, english), {"count": count, **values}
    )


def join_sentences(sentences: Iterable[str]) -> str:
    """Join the non-empty `sentences` into one paragraph, with the current language's spacing."""
    return _resolve_space_markers(_SPACE_MARKER.join(filter(None, sentences)))


def join_list_items(items: Iterable[str]) -> str:
    """Join `items` with the current language's list separator, such as "a, b, c"."""
    return tr(", ").join(items)


def to_display_volume(volume_m3: float) -> float:
    """Convert `volume_m3` for text labelled "million m³". Its Chinese is Taiwan's unit 萬噸, or 10,000 m³."""
    return volume_m3 / (1e4 if get_language() == CHINESE else 1e6)


def format_display_volume(volume_m3: float) -> str:
    """Format `volume_m3` in the display unit for a table cell: one decimal, or none for 萬噸."""
    return f"{to_display_volume(volume_m3):,.{0 if get_language() == CHINESE else 1}f}"


@dataclass(frozen=True, init=False)
class Message:
    """A translatable text: a label, a remark on a result, or the cause of an `InputError`.

    `template` is translated and formatted with `values` when it is displayed. Logic reads `code` and
    `severity`, never the text.
    """

    template: str
    code: str
    severity: Severity
    values: dict[str, Any] = field(hash=False)

    def __init__(self, template: str, code: str = "", severity: Severity = INFO, /, **values: Any) -> None:
        vars(self).update(template=template, code=code, severity=severity, values=values)

    def with_values(self, **values: Any) -> "Message":
        """Return a copy with these parameters added or replaced."""
        return Message(self.template, self.code, self.severity, **self.values | values)

    def __str__(self) -> str:
        return tr(self.template, **self.values)

    def __repr__(self) -> str:
        return f"Message({self.template!r}, {self.code!r}, {self.severity!r}, **{self.values!r})"


def _format_template(template: str, values: dict[str, object]) -> str:
    if get_language() != CHINESE:
        return template.format(**values)
    return _resolve_space_markers(_SPACE_NEXT_TO_FIELD.sub(_SPACE_MARKER, template).format(**values))


def _resolve_space_markers(text: str) -> str:
    return _REDUNDANT_SPACE.sub("", text).replace(_SPACE_MARKER, " ")


@cache
def _load_catalogue(code: str) -> dict[str, str]:
    """Load the translations for `code`. Chinese has one plural form, keyed by the English singular."""
    if code == ENGLISH:
        return {}
    from babel.messages.pofile import read_po

    with (ASSETS / "translations" / f"{code.replace('-', '_')}.po").open("rb") as file:
        entries = read_po(file)
    return {
        _get_first_form(entry.id): _get_first_form(entry.string)
        for entry in entries
        if entry.id and entry.string
    }


def _get_first_form(forms: str | Sequence[str]) -> str:
    return forms if isinstance(forms, str) else forms[0]
