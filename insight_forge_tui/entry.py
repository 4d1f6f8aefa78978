"""The `insight-forge` executable."""

import os
import sys


def main() -> None:
    # PYTHONPATH may name a project that has a `pipeline` or `styles` of its own.
    if os.environ.get("PYTHONPATH"):
        sys.path.insert(0, os.path.dirname(os.path.dirname(__file__)))
    from insight_forge_tui.cli.main import main as command_line

    command_line()
