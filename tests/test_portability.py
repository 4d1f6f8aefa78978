import re
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_no_group_repeats_possessively():
    """Python before 3.11.5, as in Debian 12, matches `(?:x)*+` wrongly. `(?>(?:x)*)` means the same."""
    sources = [path for top in ("pipeline", "insight_forge_tui") for path in (ROOT / top).rglob("*")]
    texts = {path.name: path.read_text("utf-8") for path in sources if path.suffix in (".py", ".yaml")}
    assert texts
    assert [name for name, text in texts.items() if re.search(r"\)[*+?]\+", text)] == []
