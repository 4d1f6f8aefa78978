"""Where hooks keep their files. Not `places.data_home`: importing platformdirs takes longer than a whole hook may."""

import os
import zlib


def state_folder(name: str) -> str:
    if own := os.environ.get("INSIGHT_FORGE_HOME"):
        return os.path.join(own, name)
    state = os.environ.get("XDG_STATE_HOME") or os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/.local/state")
    return os.path.join(state, "insight-forge", name)


def file_name(key: str) -> str:
    name = key.encode(errors="replace")
    return f"{zlib.crc32(name):08x}{zlib.crc32(name[::-1]):08x}"
