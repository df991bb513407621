"""TyphoonFlow: from a typhoon's track to a reservoir's inflow and release. See docs/python.md.

Public names are imported lazily, so importing this package is fast and has no side effects.
"""

import importlib

__version__ = "0.3.0"

# Maps each public name to the module that defines it.
_LAZY_IMPORTS = {
    "Scenario": "workspace.scenario",
    "open_event": "workspace.log.event_file",
    "InputError": "errors",
    "load_archive": "io.archives",
    "load_reservoir": "reservoir.reservoir",
    **dict.fromkeys(("storm", "storms", "readings"), "io.api"),
    "rain_forecast": "workspace.api",
    **dict.fromkeys(("chart", "notes_of", "briefing", "workbook"), "reporting.notebook"),
}
__all__ = [*_LAZY_IMPORTS]


def __getattr__(name: str) -> object:
    if name not in _LAZY_IMPORTS:
        raise AttributeError(
            f"TyphoonFlow has no attribute '{name}'. Available names: {', '.join(_LAZY_IMPORTS)}."
        )
    return getattr(importlib.import_module(f".{_LAZY_IMPORTS[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*_LAZY_IMPORTS, "__version__"]
