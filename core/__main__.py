"""Entry point of `python -m core`."""

import sys

from .cli.main import main

sys.exit(main())
