"""The declaration of a setting, and the validation and text form that derive from it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Literal

import msgspec
import numpy as np
from msgspec import inspect

from ..errors import InputError
from ..language import Message
from ..times import parse_utc_time

# The owner of a value: the user, the view of one storm, a reservoir, a storm, or a storm at one reservoir.
Scope = Literal["user", "view", "reservoir", "storm", "storm_reservoir"]
# The first result that a change invalidates. "track", "inflow" and "release" each feed the next.
Stage = Literal["track", "inflow", "release", "analogs", "probability", "what_if", "schedule", "report"]

MAX_QUOTED_LENGTH = 60
_MAX_INTEGER = 2**31  # a larger number stays a float
_BOOLEANS = {"true": True, "false": False}


@dataclass(frozen=True)
class Setting:
    """One field of `Settings`. `name`, `annotation` and `default` are those of the dataclass field.

    Attributes:
        parameter: The name in URLs and in stored data. Renaming it changes a stored format.
        label: The name on screen, with the unit.
        description: The help text of the command-line option.
        choices: The allowed values, where they are not a `Literal` type.
        null_text: The text form of `None`, where `None` is a choice and not a reset.
        column: The gauge column that the value is a reading of.
        step: The increment of the widget.
        placeholder: What `None` means, shown in the empty widget.
        tooltip: The help text of the widget.
    """

    parameter: str
    label: Message
    scope: Scope
    stage: Stage
    description: str
    choices: tuple[str, ...] = ()
    null_text: str | None = None
    column: str | None = None
    step: float = 1.0
    placeholder: Message | None = None
    tooltip: Message | None = None
    name: str = ""
    annotation: Any = None
    default: Any = None

    @cached_property
    def value_type(self) -> inspect.Type:
        """The type of a value that is not `None` or a keyword."""
        return self._union_members[0]

    @cached_property
    def options(self) -> tuple[Any, ...]:
        """The allowed keyword values, from `choices` or the `Literal` type."""
        literals = (
            member.values for member in self._union_members if isinstance(member, inspect.LiteralType)
        )
        return self.choices or next(literals, ())

    @cached_property
    def bounds(self) -> tuple[Any, Any] | None:
        """The inclusive range of a numeric setting."""
        is_number = isinstance(self.value_type, inspect.IntType | inspect.FloatType)
        return (self.value_type.ge, self.value_type.le) if is_number else None  # type: ignore[attr-defined]

    @property
    def is_recorded(self) -> bool:
        """Whether the setting belongs in an input log, and not to the user or the view."""
        return self.scope not in ("user", "view")

    @property
    def is_boolean(self) -> bool:
        """Whether the value is a `bool`."""
        return isinstance(self.value_type, inspect.BoolType)

    @property
    def is_table(self) -> bool:
        """Whether the value is a variable-length tuple of (key, value) rows."""
        return isinstance(self.value_type, inspect.VarTupleType)

    def validate(self, value: Any) -> Any:
        """Return `value` in the declared type, with table rows sorted, or raise `InputError`."""
        if value is self.default:
            return value
        builtin = _to_builtin(value)
        try:
            converted = msgspec.convert(
                builtin, self.annotation, dec_hook=lambda _, time: parse_utc_time(time)
            )
        except (msgspec.ValidationError, OverflowError) as error:
            if isinstance(error.__cause__, InputError):
                raise InputError(
                    "{label}: {reason}", label=self.label, reason=error.__cause__.message
                ) from None
            raise self._build_error(builtin) from None
        if self.choices and converted not in self.choices:
            raise self._build_error(builtin)
        if not self.is_table or converted is None:
            return converted
        if len({key for key, _ in converted}) < len(converted):
            raise InputError(
                "{label}: two rows have the same time or level. Keep one of them.", label=self.label
            )
        return tuple(sorted(converted))

    def parse(self, text: str) -> Any:
        """Return the value of `text`, as the inverse of `format`. Raise `InputError` if it is invalid."""
        if text == self.null_text:
            return None
        if self.is_boolean:
            return self.validate(_BOOLEANS.get(text, text))
        if self.is_table:
            return self.validate([[*map(_parse_number, row.split("_"))] for row in text.split(",") if row])
        if isinstance(self.value_type, inspect.TupleType):
            return self.validate([*map(_parse_number, text.split(","))])
        if isinstance(self.value_type, inspect.IntType) and re.fullmatch(r"\d{1,3}(,\d{3})+", text):
            text = text.replace(",", "")  # An integer has no decimal comma, so this separates thousands.
        return self.validate(text if self.bounds is None else _parse_number(text))

    def format(self, value: Any) -> str | None:
        """Return the text form used in URLs, options and stored data. `None` stands for the default."""
        return self.null_text if value is None else _format_value(value)

    @cached_property
    def _union_members(self) -> tuple[inspect.Type, ...]:
        info = inspect.type_info(self.annotation)
        return info.types if isinstance(info, inspect.UnionType) else (info,)

    def _build_error(self, value: Any) -> InputError:
        text = f"{value:g}" if isinstance(value, float) else str(value)[:MAX_QUOTED_LENGTH]
        values = {"label": self.label, "value": text}
        if self.bounds is not None:
            values |= dict(zip(("minimum", "maximum"), self.bounds, strict=True))
        match self.value_type:
            case inspect.IntType():
                return InputError(
                    "“{label}” must be an integer between {minimum:,} and {maximum:,}, not '{value}'.",
                    **values,
                )
            case inspect.FloatType():
                return InputError(
                    "“{label}” must be between {minimum:,} and {maximum:,}, not '{value}'.", **values
                )
            case inspect.VarTupleType(max_length=max_rows):
                return InputError(
                    "“{label}” takes up to {max_rows} rows of two values, each within its range, not "
                    "'{value}'.",
                    max_rows=max_rows,
                    **values,
                )
            case inspect.TupleType():
                return InputError("“{label}” must be two integers, not '{value}'.", **values)
            case inspect.StrType(max_length=int(max_length)):
                return InputError(
                    "“{label}” must be text of up to {limit:,} characters.",
                    label=self.label,
                    limit=max_length,
                )
        choices = ("True", "False") if self.is_boolean else self.options
        return InputError(
            "“{label}” must be one of {choices}, not '{value}'.", choices=", ".join(choices), **values
        )


def declare_setting(default: Any, *declaration: Any, **details: Any) -> Any:
    """Return a dataclass field. The other arguments are those of `Setting`."""
    return field(default=default, metadata={"setting": Setting(*declaration, **details)})


def collect_settings(settings_class: type) -> dict[str, Setting]:
    """Return the declarations of a dataclass, by field name."""
    return {
        dataclass_field.name: replace(
            dataclass_field.metadata["setting"],
            name=dataclass_field.name,
            annotation=dataclass_field.type,
            default=dataclass_field.default,
        )
        for dataclass_field in fields(settings_class)
    }


def _to_builtin(value: Any) -> Any:
    """Convert NumPy scalars and arbitrary iterables, which msgspec does not accept."""
    if isinstance(value, np.generic) and not isinstance(value, np.datetime64):
        return value.item()
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping):
        return [_to_builtin(item) for item in value]
    return value


def _parse_number(text: str) -> float | str:
    """Return an int or a float, or `text` itself if it is not a number."""
    try:
        number = float(text)
    except ValueError:
        return text
    return int(number) if number.is_integer() and abs(number) < _MAX_INTEGER else number


def _format_value(value: Any) -> str:
    if isinstance(value, tuple):
        return ",".join(
            "_".join(map(_format_value, row)) if isinstance(row, tuple) else _format_value(row)
            for row in value
        )
    if isinstance(value, np.datetime64):
        return str(value.astype("datetime64[s]")).removesuffix(":00")
    if isinstance(value, bool):
        return str(value).lower()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
