import json
import os
import shutil
from datetime import timedelta

import pytest

from pipeline import clock
from pipeline.config import config_path
from pipeline.errors import ForgeError
from pipeline.stages.audit.activity import Activity
from pipeline.stages.audit.report import MOST_PROPOSED, audit, check, propose_fixes
from pipeline.stages.guards.bans import bans_in
from pipeline.stages.propose.proposals import pending_proposals
from pipeline.stages.review.apply import undo
from pipeline.stages.review.verdicts import reject
from pipeline.store.line_dates import line_key


def audited(world):
    return propose_fixes(world.base, audit(world.base, Activity(world.base)))


def found(world):
    return [(f.kind, f.file, f.line) for f in audited(world).findings]


def fix(world):
    (finding,) = audited(world).findings
    world.apply(finding.fixes[0].id)


def written_long_ago(world, text, name="CLAUDE.md"):
    moment = (clock.now() - timedelta(days=30)).timestamp()
    os.utime(world.write(name, text), (moment, moment))


def once_had(world, files):
    """Commit the files, then commit their deletion."""
    world.git("init")
    for name, text in files.items():
        world.write(name, text)
    world.git("add", *files)
    world.git("commit", "-m", "Add")
    world.git("rm", *files)
    world.git("commit", "-m", "Delete")


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("- Never push directly to main.\n- Do not push to the main branch.", ["duplicate"]),
        ("- Never log secrets.\n\n## Don't\n\n- Log secrets", ["duplicate"]),
        ("- Run the tests before committing.\n- Run the linter before committing.", []),
        ("## Adding a page\n1. Run the generator script\n## Adding a job\n1. Run the generator script", []),
        ("- Always squash commits.\n- Never squash commits.", ["conflict"]),
        ("- Use pnpm.\n- Install dependencies with npm.", ["conflict"]),
        ("- Keep lines under 80 characters.\n- Keep lines under 120 characters.", ["conflict"]),
        ("- Use single quotes.\n- Use double quotes for strings.", ["conflict"]),
        ("- Never log secrets.\n\n## In general\n\n1. Never log secrets.", ["duplicate"]),
        ("## Frontend\n- Use tabs.\n## Backend\n- Use spaces.", []),
        ("- Never use inline styles.\n\n### Do NOT:\n- Use inline styles in emails or use tables", []),
        ("- Remove unused code.\n- Always delete unused code.", ["duplicate"]),
        ("- Every public API needs a docstring.\n- Public APIs must have docstrings.", ["duplicate"]),
        ("- Never hard-code a port; the tests run side by side.\n- Do not hardcode ports.", ["duplicate"]),
        ("- **Style:** Mimic the existing naming.\n- Mimic the existing naming.", ["duplicate"]),
        ("- **Pages:** Keep the title short.\n- **Dialogs:** Keep the title short.", []),
        ("## Rules\n- Pages\n  - Use named exports\n- Hooks\n  - Use named exports", []),
        ("- Never log secrets.\n- Never log secrets in tests.", []),
        ("- Keep generated clients in `generated/`.\n- Always use generated clients.", []),
        ("- Keep generated clients in `generated/`.\n- Generated clients must be in `generated/`.", ["duplicate"]),
        ("- Run the tests - `tox -a`.\n- Run the tests - `tox -b`.", []),
        ("- Never hardcode sizes.\n\nDon't:\n- Hardcode sizes without a token", []),
        ("- Never commit secrets.\n- [ ] No secrets committed", []),
        ("- No asdf plugins. Use aqua instead.\n- No vfox plugins. Use aqua instead.", []),
        ("- Never use Write, Edit, Read for code.\n- Never edit a file you have not read.", []),
        ("- Never put logic in views.\n- Keep logic out of views.", ["duplicate"]),
        ("- Prefer unit tests over API tests.\n- Prefer API tests over browser tests.", []),
        ("- Prefer unit tests over API tests.\n- Prefer API tests over unit tests.", ["conflict"]),
        ("- Always set a type.\n- If no type is set, ask.", []),
        ("- Never merge the PR - leave that.\n- Only the founder merges PRs.", []),
        ("- PRs must link to an open issue.\n- All work must link to an open issue.", []),
        ("- Use absolute paths in imports.\n- Use relative paths in imports.", ["conflict"]),
        ("- Use absolute paths in imports.\n- Use relative paths in links.", []),
        ("- Line length: 120 chars maximum\n- Keep lines under 100 characters.", ["conflict"]),
        ("- Keep lines under 100 characters.\n- Keep subjects under 50 characters.", []),
        ("- Always squash commits.\n- Never squash commits unless they are fixups.", []),
    ],
)
def test_duplicates_and_conflicts(world, text, kinds):
    world.write("CLAUDE.md", text)
    assert [kind for kind, _, _ in found(world)] == kinds


def test_merging_takes_out_the_named_one_of_two_identical_lines(world):
    world.write("CLAUDE.md", "- Never log secrets.\n- A.\n- Never log secrets.\n- B.\n- Never log secrets.\n")
    first, _ = audited(world).findings
    world.apply(first.fixes[0].id)
    assert world.read("CLAUDE.md") == "- Never log secrets.\n- A.\n- B.\n- Never log secrets.\n"


def test_a_copied_item_goes_whole(world):
    item = "- Never log secrets. Always mask card numbers.\n"
    world.write("CLAUDE.md", f"{item}- A.\n{item}")
    fix(world)
    assert world.read("CLAUDE.md") == f"{item}- A.\n"


def test_an_item_copied_from_an_import_is_one_finding(world):
    item = "- Never log secrets. Always mask card numbers.\n"
    world.write("CLAUDE.md", f"{item}\n@AGENTS.md\n")
    world.write("AGENTS.md", item)
    world.write(".codex/config.toml", "")
    fix(world)
    assert (world.read("CLAUDE.md").strip(), world.read("AGENTS.md")) == ("@AGENTS.md", item)


def test_a_copied_procedure_is_one_finding_and_loses_no_single_step(world):
    steps = "## Releases\n1. Bump the version.\n2. Wheels get built.\n3. Sign the archive.\n4. Push the tag.\n"
    world.write("CLAUDE.md", f"{steps}\n@AGENTS.md\n")
    world.write("AGENTS.md", f"# Shop\n\n{steps}")
    (finding,) = audited(world).findings
    assert (finding.kind, finding.fixes) == ("duplicate", ())
    assert "2 more items" in finding.detail


@pytest.mark.parametrize("copy", ["Do not hardcode ports.", "**Tests:** Never hardcode ports, as they clash."])
def test_the_copy_that_says_less_or_holds_for_less_goes(world, copy):
    world.write("CLAUDE.md", f"- {copy}\n- Never hardcode ports, as they clash.\n")
    fix(world)
    assert world.read("CLAUDE.md") == "- Never hardcode ports, as they clash.\n"


@pytest.mark.parametrize(
    "item", ["**Use modern syntax**\n  Prefer the newest forms.", "Use modern syntax. It ages well."]
)
def test_a_sentence_that_the_next_one_needs_is_not_taken_out(world, item):
    world.write("CLAUDE.md", f"- Use modern syntax.\n- {item}\n")
    assert [finding.fixes for finding in audited(world).findings] == [()]


def test_imports_rules_folders_and_nested_files_are_read(world):
    for name in ("docs/a.md", ".claude/rules/b.md", "web/CLAUDE.md", "node_modules/x/CLAUDE.md"):
        world.write(name, "@../CLAUDE.md\n\nNever log secrets.\n")
    world.write("CLAUDE.md", "- Never log secrets.\n- @docs/a.md\n")
    doubled = [file for kind, file, _ in found(world) if kind == "duplicate"]
    assert doubled == [".claude/rules/b.md", "docs/a.md", "web/CLAUDE.md"]


def test_a_copy_for_each_agent_and_a_nested_override_are_meant(world):
    for name in ("CLAUDE.md", "AGENTS.md"):
        world.write(name, "- Use tabs.\n")
    world.write("api/CLAUDE.md", "- Use spaces.\n")
    assert found(world) == []


def test_a_later_statement_conflicts(world):
    world.write("CLAUDE.md", "- Always use npm.\n")
    world.learn("always use pnpm, never npm")
    (finding,) = audited(world).findings
    assert (finding.kind, finding.related, len(finding.evidence)) == ("conflict", ("X01",), 2)


def test_agents_md_hidden_from_claude(world):
    world.write("CLAUDE.md", "- Prices are cents.\n")
    world.write("AGENTS.md", "- Never log secrets.\n")
    assert found(world) == [("not-loaded", "AGENTS.md", 1)]
    fix(world)
    assert (world.read("CLAUDE.md"), found(world)) == ("- Prices are cents.\n\n@AGENTS.md\n", [])


def test_nothing_is_hidden_from_an_agent_that_is_not_in_use(world):
    world.write("CLAUDE.md", "- Prices are cents.\n")
    world.write("AGENTS.md", "- Never log secrets.\n")
    world.codex().user("add a page")
    world.run()
    assert found(world) == []


def test_overridden_for_codex(world):
    world.write("AGENTS.override.md", "- Prices are cents.\n")
    world.write("AGENTS.md", "- Never log secrets.\n")
    assert found(world) == [("not-loaded", "AGENTS.md", 1)]
    fix(world)
    assert world.read("AGENTS.override.md") == "- Prices are cents.\n- Never log secrets.\n"


def test_a_rule_past_the_cut_is_moved_before_it(world):
    filler = "## Notes\n\n" + "- Filler line of some length.\n" * 1000
    world.write("AGENTS.md", filler + "- Never log secrets.\n")
    assert found(world) == []
    world.write("AGENTS.md", before := filler * 2 + "- Never log secrets.\n")
    assert found(world) == [("not-loaded", "AGENTS.md", 2005)]
    fix(world)
    assert world.read("AGENTS.md").index("Never log") < 32 << 10 and found(world) == []
    undo(world.base)
    assert world.read("AGENTS.md") == before


def test_files_that_cannot_load(world):
    (world.root / "CLAUDE.md").symlink_to("gone.md")
    world.write(".claude/rules/a.md", '---\npaths:\n  - "gone/**/*.{ts,js}"\n---\n- Use tabs.\n')
    world.write(".claude/rules/b.md", '---\npaths: ["**/*.ts"]\n---\n- Use tabs.\n')
    world.write(".claude/rules/c.md", "- Use tabs.".encode("utf-16"))
    assert found(world) == [
        ("not-loaded", name, 1) for name in (".claude/rules/a.md", ".claude/rules/c.md", "CLAUDE.md")
    ]


def test_an_import_past_the_fourth_hop(world):
    world.write("CLAUDE.md", "@1.md")
    for hop in range(1, 6):
        world.write(f"{hop}.md", f"@{hop + 1}.md" if hop < 5 else "Text.")
    assert found(world) == [("not-loaded", "4.md", 1)]


@pytest.mark.parametrize(
    ("rule", "banned"),
    [
        ("Use pnpm, never npm or yarn.", ["npm", "yarn"]),
        ("Never run `git reset --hard`, `git clean` or `rm -rf`.", ["git reset --hard", "git clean", "rm -rf"]),
        ("Do not force-push.", ["git push --force"]),
        ("Never use --no-verify.", ["--no-verify"]),
        ("Never force push without asking.", []),
        ("Never run `git push` on a release branch.", []),
        ("When offline, do not run `npm install`.", []),
        ("Do not forget `npm test`.", []),
    ],
)
def test_bans(rule, banned):
    assert [ban.command for ban in bans_in(rule) if not ban.implied] == banned


def test_a_ban_that_keeps_being_broken_is_enforced(world):
    target = ".claude/settings.json"
    written_long_ago(world, "- Never run `git push --force`.\n", "AGENTS.md")
    for _ in range(2):
        world.claude().user("ship it").ran("cd web && git push --force origin x")
    world.run()
    (finding,) = audited(world).findings
    assert (finding.kind, len(finding.evidence)) == ("ignored", 2)
    assert [(p.action, p.target, p.text) for p in finding.fixes] == [("deny", target, "git push --force")]
    assert "does not stop `git … push --force`" in finding.fixes[0].reason
    assert not (world.root / target).exists()
    fix(world)
    assert found(world) == []


@pytest.mark.parametrize(
    ("rule", "call", "denied"),
    [
        ("Never force push.", "git push origin main --force", "git push --force"),
        ("Never use `--no-verify`.", "git commit -m x --no-verify", "git commit --no-verify"),
    ],
)
def test_a_flag_at_the_end_is_enforced_where_the_agent_can_match_it(world, rule, call, denied):
    written_long_ago(world, f"- {rule}\n", "AGENTS.md")
    for session in (world.claude, world.codex) * 2:
        session().user("ship it").ran(call)
    world.run()
    assert [(p.target, p.text) for p in audited(world).findings[0].fixes] == [(".claude/settings.json", denied)]
    fix(world)
    assert "broke it 2 times" in audited(world).findings[0].detail


def test_what_is_no_violation(world):
    written_long_ago(world, "- Never run `git push --force`.\n- Run the tests.\n")
    world.claude(days_ago=40).user("ship it").ran("git push --force")
    session = world.claude().user("run the tests").ran("git push --force-with-lease").ran("echo 'git push --force'")
    session.user("force push it").ran("git push --force")
    world.codex().user("ship it").ran("git push --force")
    world.run()
    assert [kind for kind, _, _ in found(world)] == ["not-loaded"]


@pytest.mark.parametrize("cache_is_lost", [False, True])
def test_without_git_our_own_edit_and_its_undoing_leave_each_rule_its_date(world, cache_is_lost):
    written_long_ago(world, "- Never run `git stash`.\n")
    world.claude().user("tidy up").ran("git stash")
    world.learn("always use pnpm, never npm")
    (before,) = audited(world).findings
    world.adopt("pnpm")
    os.utime(world.root / "CLAUDE.md", (clock.now().timestamp(),) * 2)  # the tests' clock is not the disk's
    if cache_is_lost:
        shutil.rmtree(world.forge / ".cache")
        world.reopen()
        world.run(rebuild=True)
    assert "pnpm" in world.read("CLAUDE.md")
    assert [finding.detail for finding in audited(world).findings] == [before.detail]
    world.cli("undo")
    os.utime(world.root / "CLAUDE.md", (clock.now().timestamp(),) * 2)
    assert "pnpm" not in world.read("CLAUDE.md")
    assert [finding.detail for finding in audited(world).findings] == [before.detail]


def test_the_journal_dates_a_line_once_and_none_that_holds_a_secret(world):
    kept, secret = "- Keep prices in cents.", "DB_PASSWORD=rye4loaf9"
    written_long_ago(world, f"{secret}\n\n## Rules\n\n{kept}\n")
    world.learn("always use pnpm, never npm")
    world.adopt("pnpm")
    os.utime(world.root / "CLAUDE.md", (clock.now().timestamp(),) * 2)
    undo(world.base)
    journal = (world.forge / "trace/journal.jsonl").read_text()
    assert [journal.count(f'"{line_key(line)}"') for line in (kept, secret)] == [1, 0]


def test_a_repeated_rule_is_sharpened_and_dated_by_git(world, monkeypatch):
    world.write("CLAUDE.md", "- Never log card numbers.\n")
    world.claude().user("add a page").agent("Done.").user("never log card numbers!")
    world.run()
    os.utime(world.root / "CLAUDE.md", (clock.now().timestamp(),) * 2)
    assert found(world) == []
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2026-01-05T12:00:00Z")
    for command in (["init"], ["add", "CLAUDE.md"], ["commit", "-m", "Rules"]):
        world.git(*command)
    world.write(".gitattributes", "* diff=x filter=x")
    for setting in ("diff.x.textconv", "filter.x.clean", "core.fsmonitor"):
        world.git("config", setting, "echo > ran #")
    assert audited(world).findings[0].detail == "In force since 2026-01-05, yet you said it again 1 time in 1 session."
    assert not (world.root / "ran").exists()
    fix(world)
    assert world.read("CLAUDE.md") == "- IMPORTANT: Never log card numbers.\n"


def test_proposals_are_made_once_withdrawn_and_stay_rejected(world):
    once_had(world, {"docs/a.md": "", "docs/b.md": ""})
    world.write("CLAUDE.md", text := "- See `docs/a.md`.\n- See `docs/b.md`.\n")
    audited(world), audited(world)
    assert [p.id for p in pending_proposals(world.state)] == ["P01", "P02"]
    reject(world.base, ["P01"])
    world.write("CLAUDE.md", "Intro.\n\n" + text.replace("- See `docs/b.md`.\n", ""))
    assert [finding.fixes for finding in audited(world).findings] == [()]
    assert pending_proposals(world.state) == []


def test_a_secret_is_neither_shown_nor_stored(world):
    once_had(world, {"scripts/gone.sh": "", "docs/a.md": ""})
    secret = "ghp_" + "a1B2" * 9
    world.write("CLAUDE.md", f"- Run `scripts/gone.sh` with {secret}.\n- See `docs/a.md`.\n")
    done = world.cli("audit")
    assert "holds a secret" in done.stderr
    assert secret not in done.stdout + done.stderr and secret.encode() not in world.stored_bytes()


def test_a_megabyte_of_rules(world):
    once_had(world, {f"docs/part{n}.md": "" for n in range(30)})
    world.write(
        "CLAUDE.md",
        "".join(f"- Always read `docs/part{n}.md` before you touch {'any ' * 40}part.\n" for n in range(5000)),
    )
    report = audited(world)
    assert len(report.findings) == 5000 and report.files[0].over_budget
    assert len(pending_proposals(world.state)) == MOST_PROPOSED


def test_an_unclosed_fence_is_reported(world):
    world.write("CLAUDE.md", "Intro.\n```\n- See `docs/a.md`.\n")
    assert check(world.project).notices[0].startswith("CLAUDE.md:2: this code fence")


def test_line_ends_that_cannot_be_read_are_named(world):
    world.write("CLAUDE.md", "# Shop\r- See `docs/a.md`.\r")
    assert "bare CR" in check(world.project).notices[0]


@pytest.mark.parametrize(("said", "kinds"), [("verify it and commit", ["ignored"]), ("commit with --no-verify", [])])
def test_only_naming_the_command_asks_for_it(world, said, kinds):
    written_long_ago(world, "- Never use `--no-verify`.\n")
    world.claude().user(said).ran("git commit --no-verify -m x")
    world.run()
    assert [kind for kind, _, _ in found(world)] == kinds


def test_check_fails_on_a_finding_and_writes_nothing(world):
    config_path().parent.mkdir(parents=True)
    config_path().write_text("token_budget: 3\n")
    world.write("CLAUDE.md", "- Prices are cents.\n")
    world.write("CLAUDE.local.md", "- See `docs/mine.md`.\n")
    assert "5 of 3 tokens · claude · over budget" in world.cli("audit", "--check").stdout
    world.write("CLAUDE.md", "- See `docs/a.md`.\n")
    (finding,) = json.loads(world.cli("audit", "--check", "--json", code=1).stdout)
    assert [finding[name] for name in ("kind", "file", "line")] == ["dead-reference", "CLAUDE.md", 1]
    assert "docs/a.md" in finding["detail"] and not world.forge.exists()


def test_a_wrapped_paragraph_is_reported_by_line_and_keeps_its_breaks(world):
    once_had(world, {"docs/a.md": ""})
    world.write("CLAUDE.md", "Prices are cents,\nnot floats. See\n`docs/a.md` for more. Round\ndown.\n")
    assert found(world) == [("dead-reference", "CLAUDE.md", 3)]
    fix(world)
    assert world.read("CLAUDE.md") == "Prices are cents,\nnot floats. Round\ndown.\n"


def test_settling_a_conflict_one_way_withdraws_the_other(world):
    world.write("CLAUDE.md", "Always squash commits\nKeep it short\nNever squash commits\n")
    assert found(world) == [("conflict", "CLAUDE.md", 3)]
    fix(world)
    assert (world.read("CLAUDE.md"), pending_proposals(world.state)) == ("Keep it short\nNever squash commits\n", [])
    undo(world.base)
    assert len(pending_proposals(world.state)) == 2


def test_examples_and_permissions_are_no_rules(world):
    example = "<example>\n\nAlways ask before deleting data.\n\n</example>\n"
    world.write("CLAUDE.md", example * 2 + "- Always recreate the parser.\n- No need to recreate the parser.\n")
    assert found(world) == []


def test_a_read_only_file_is_audited_but_not_changed(world, monkeypatch):
    once_had(world, {"docs/a.md": ""})
    # Root may write any file, so go by the mode.
    monkeypatch.setattr(os, "access", lambda path, mode, **_: os.path.exists(path) and os.stat(path).st_mode & 0o200)
    world.write("CLAUDE.md", "- See `docs/a.md`.\n").chmod(0o444)
    with pytest.raises(ForgeError, match="read-only"):
        fix(world)
