import re
from pathlib import Path

import click

from pipeline.config import Config
from tests.test_cli import commands

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SHARED = {"--project", "--forge-dir"}
SELECTING = {"--from", "--agent", "--since", "--fuzzy-cwd", "--exclude-session"}


def text_of(page):
    return page.read_text(encoding="utf-8")


def test_the_command_reference_lists_exactly_the_commands_and_their_options():
    rows = re.findall(
        r"^\| `([a-z ]*[a-z])[^`]*` \|((?:\\\||[^|\n])*)\|.*\|$", text_of(ROOT / "docs/commands.md"), re.M
    )
    documented = {name: set(re.findall(r"--[a-z-]+", options)) for name, options in rows}
    actual = {}
    for name, command in commands():
        options = {flag for param in command.params for flag in param.opts if flag.startswith("--")} - SHARED
        if not isinstance(command, click.Group):
            actual[" ".join(name)] = options - SELECTING if options >= SELECTING else options
    assert documented == actual


def test_every_setting_is_documented():
    assert [name for name in vars(Config()) if f"| `{name}` |" not in text_of(ROOT / "docs/configuration.md")] == []


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", re.sub(r"`[^`\n]*`", "", text_of(page))):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name}: {name}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", text_of(target), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings]
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in text_of(PAGES[0])] == []
