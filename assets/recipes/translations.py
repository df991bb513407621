"""Synchronise the translation catalogues with the source: `python -m assets.recipes.translations`.

New messages are added with an empty translation, and obsolete ones are removed.
"""

import ast
import tomllib
from collections.abc import Iterator
from pathlib import Path

from babel.messages import Catalog
from babel.messages.pofile import read_po, write_po

from core.paths import ASSETS, ROOT

# The callables whose leading arguments are message templates, and the number of those arguments.
FORM_COUNTS = dict.fromkeys(("tr", "Message", "InputError", "FeedError", "FetchError"), 1) | {"tr_plural": 2}
# Babel's default header has placeholder names and addresses, and a date that changes on every run.
HEADER = """msgid ""
msgstr ""
"Language: {locale}\\n"
"Content-Type: text/plain; charset=utf-8\\n"
"Plural-Forms: {plural_forms}\\n"

"""

MessageId = str | tuple[str, ...]


def list_source_files() -> list[Path]:
    """Return the Python files that may contain translatable messages."""
    return [ROOT / "app.py", *sorted((ROOT / "core").rglob("*.py")), *sorted((ROOT / "pages").rglob("*.py"))]


def iter_message_calls(source: str) -> Iterator[tuple[list[ast.expr], ast.Call]]:
    """Yield (template arguments, call) for each call in `source` that takes a message template."""
    calls = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
    for call in sorted(calls, key=lambda call: call.lineno):
        if isinstance(call.func, ast.Name) and call.func.id in FORM_COUNTS:
            yield call.args[: FORM_COUNTS[call.func.id]], call
        elif isinstance(call.func, ast.Attribute) and call.func.attr == "__init__" and call.keywords:
            yield call.args[:1], call  # an `InputError` subclass with a fixed template


def iter_source_messages() -> Iterator[tuple[MessageId, str]]:
    """Yield (message id, file) for the source code, and for the limit citations of the bundled reservoirs."""
    for file in list_source_files():
        for arguments, _ in iter_message_calls(file.read_text("utf-8")):
            forms = tuple(str(argument.value) for argument in arguments if isinstance(argument, ast.Constant))
            if any(forms):
                yield forms if len(forms) > 1 else forms[0], file.relative_to(ROOT).as_posix()
    for file in sorted((ASSETS / "reservoirs").glob("*.toml")):
        for message_id in tomllib.loads(file.read_text("utf-8"))["limits"]["sources"].values():
            yield message_id, file.relative_to(ROOT).as_posix()


def read_catalogue(file: Path) -> Catalog:
    """Read the PO catalogue in `file`."""
    with file.open("rb") as stream:
        return read_po(stream)


def write_catalogue(file: Path, catalogue: Catalog) -> None:
    """Write `catalogue` to the PO `file`, with a fixed header and no flags or line numbers."""
    for entry in catalogue:
        entry.flags.clear()  # Babel misreads "70% cone" as a %-format
    with file.open("wb") as stream:
        stream.write(HEADER.format(locale=catalogue.locale, plural_forms=catalogue.plural_forms).encode())
        write_po(stream, catalogue, width=0, include_lineno=False, omit_header=True)


def update_catalogue(file: Path) -> None:
    """Rewrite the PO `file` with the source's current messages, preserving existing translations."""
    old_catalogue = read_catalogue(file)
    new_catalogue = Catalog(old_catalogue.locale)
    for message_id, location in iter_source_messages():
        existing = old_catalogue.get(message_id)
        new_catalogue.add(message_id, existing.string if existing else None, [(location, 0)])
    write_catalogue(file, new_catalogue)


if __name__ == "__main__":
    for catalogue_file in (ASSETS / "translations").glob("*.po"):
        update_catalogue(catalogue_file)
