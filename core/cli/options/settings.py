"""Command-line options, derived from the declarations of the settings."""

import argparse
from collections.abc import Iterable, Mapping
from typing import Any

from ...errors import InputError
from ...io.tables.options import format_option_flag
from ...workspace.declaration import Setting, Stage
from ...workspace.settings import SETTINGS

RESET_TEXT = "default"
_PREFIX = "setting_"  # of the attributes of `args`


def select_settings(*stages: Stage) -> list[Setting]:
    """Return the settings of `stages`, in declaration order."""
    return [setting for setting in SETTINGS.values() if setting.stage in stages]


def add_setting_options(
    parser: argparse.ArgumentParser,
    settings: Iterable[Setting],
    overrides: Mapping[str, Mapping[str, Any]] | None = None,
    can_reset: bool = False,
) -> None:
    """Add an option for each setting. With `can_reset`, each takes a value, which may be `RESET_TEXT`.

    `overrides` holds further arguments of `add_argument` by setting name; its key "flag" renames the option.
    """
    for setting in settings:
        arguments: dict[str, Any] = {"dest": _PREFIX + setting.name, "help": setting.description}
        if setting.is_boolean and not can_reset:
            arguments |= {"action": "store_const", "const": "true"}
        else:
            arguments["metavar"] = _build_metavar(setting)
        arguments |= (overrides or {}).get(setting.name, {})
        parser.add_argument(arguments.pop("flag", format_option_flag(setting.name)), **arguments)


def get_raw_setting_options(args: argparse.Namespace) -> dict[str, str]:
    """Return the text of each setting that is set in `args`, by name."""
    raw_values = {name: getattr(args, _PREFIX + name, None) for name in SETTINGS}
    return {
        name: ",".join(text) if isinstance(text, list) else text
        for name, text in raw_values.items()
        if text is not None
    }


def parse_setting_options(raw_settings: Mapping[str, str]) -> dict[str, Any]:
    """Parse the text of each of `raw_settings`, by name. An error names the option."""
    values = {}
    for name, text in raw_settings.items():
        try:
            values[name] = SETTINGS[name].parse(text)
        except InputError as error:
            raise InputError(
                "{name}: {reason}", name=format_option_flag(name), reason=error.message
            ) from None
    return values


def _build_metavar(setting: Setting) -> str:
    if setting.is_boolean:
        return "true|false"
    if setting.bounds is not None:
        return "|".join(["N", *setting.options])
    if setting.options:
        return "|".join(setting.options)
    if setting.is_table:
        return "ROWS"
    return "TIME" if setting.name == "at" else "TEXT"
