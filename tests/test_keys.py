"""`docs/keys.md` says what the bindings say."""

from pathlib import Path

from insight_forge_tui import keys
from insight_forge_tui.panes import conflicts, entries, proposals, rules, search, staging, stale, tree
from insight_forge_tui.screens.form import Form
from insight_forge_tui.screens.main import MainScreen

PAGE = Path(__file__).parents[1] / "docs" / "keys.md"


def tables():
    lines = []
    for title, group in keys.GROUPS.items():
        lines += [f"## {title}", "", "| Keys | Does | Id |", "|---|---|---|"]
        for binding in group:
            names = " ".join(f"`{name}`" for name in keys.key_names(binding.id, {}))
            lines.append(f"| {names} | {binding.tooltip} | `{binding.id}` |")
        lines.append("")
    return "\n".join(lines)


def test_the_page_lists_every_binding():
    assert PAGE.read_text(encoding="utf-8").endswith(tables()), f"docs/keys.md should end with:\n\n{tables()}"


def test_every_binding_has_its_action_and_one_id_has_one_set_of_keys():
    panes = [staging.StagingPane, stale.StaleTriage, tree.TreePane, entries.EntriesPane]
    panes += [conflicts.ConflictsPane, proposals.ProposalsPane, rules.RulesPane, search.SearchPane, search.SimilarPane]
    owners = [(pane, pane.KEYS + keys.LISTS) for pane in panes] + [
        (MainScreen, keys.EVERYWHERE + keys.OFFER),
        (Form, keys.FORMS),
    ]
    for owner, group in owners:
        for binding in group:
            assert hasattr(owner, f"action_{binding.action}"), (owner, binding.id)
            assert keys.DEFAULTS[binding.id] == binding.key
    assert not keys.remap_fault({})
