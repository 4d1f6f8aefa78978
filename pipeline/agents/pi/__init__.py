"""Pi."""

from __future__ import annotations

import os

from pipeline.agents.protocol import SHARED_DEFINITIONS, Agent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path


class Pi(Agent):
    name = "pi"
    title = "Pi"
    home_variable = "PI_CODING_AGENT_DIR"
    default_home = "~/.pi/agent"
    folder_variables = ("PI_CODING_AGENT_SESSION_DIR",)
    optional_parts = ("audit",)
    transcript_start = r'\{\s*"type":\s*"session"\s*,'
    shell_variables = ("PI_CODING_AGENT",)
    session_variable = "PI_SESSION_ID"
    definitions = SHARED_DEFINITIONS

    def transcript_folders(self) -> list[Path]:
        from pathlib import Path

        moved = [os.environ.get("PI_CODING_AGENT_SESSION_DIR")]
        if os.path.isfile(settings := self.home() / "settings.json"):
            import json

            from pipeline.agents.settings_files import read_settings

            moved.append(read_settings(settings, json.loads).get("sessionDir"))
        named = (Path(os.path.expanduser(name)) for name in moved if name and isinstance(name, str))
        return list(dict.fromkeys([self.home() / "sessions", *named]))


PI = Pi()
