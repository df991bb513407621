"""The wheel's `typhoonflow/__init__.py`, which re-exports the public names of its `core` subpackage."""

from importlib import import_module

_core = import_module(".core", __name__)

__version__, __all__ = _core.__version__, _core.__all__
__getattr__, __dir__ = _core.__getattr__, _core.__dir__
