"""One run: harvest, route, mature, propose."""

import gc
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from pipeline import __version__, clock
from pipeline.harvest.collect import Harvest, ReportProgress, collect, has_drifted
from pipeline.harvest.discover import Selection, search_folders
from pipeline.instructions.loading import agents_in_use, encode, loaded_files
from pipeline.store.base import KnowledgeBase
from pipeline.store.change import Change
from pipeline.store.files import read_if_present, write_whole
from pipeline.text.literal import plural

_REBUILD_BACKUPS_KEPT = 3


@dataclass(frozen=True)
class RunOptions:
    selection: Selection = field(default_factory=Selection)
    rebuild: bool = False
    include_subagents: bool = False


@dataclass
class RunReport:
    sessions: int = 0
    """Sessions in which something new was read."""
    staged: int = 0
    crystallized: int = 0
    conflicts: int = 0
    proposals: int = 0
    notices: list[str] = field(default_factory=list)
    """What the person should know: unreadable files, skipped lines, a restored knowledge base."""

    def summary(self) -> str:
        found = [(self.staged, "new observation"), (self.conflicts, "conflict"), (self.proposals, "proposal")]
        parts = [plural(count, noun) for count, noun in found if count]
        parts += [f"{self.crystallized} crystallized"] * bool(self.crystallized)
        if not self.sessions and not parts:
            return "Nothing new."
        return f"Read {plural(self.sessions, 'session')}: {', '.join(parts) or 'no new lesson'}."


def run(base: KnowledgeBase, options: RunOptions, progress: ReportProgress = lambda done, total: None) -> RunReport:
    with _collector_paused():
        base.refresh()
        report = RunReport()
        if options.rebuild and base.journal.path.exists():
            report.notices.append(f"The knowledge base as it was is kept in {_back_up(base)}.")
        harvest = collect(base, options.selection, progress, afresh=options.rebuild)
        sessions = list(dict.fromkeys(batch.source.session for batch in harvest.batches if batch.events))
        report.sessions = len(sessions)
        if base.ledger.progress() or base.state.seq:
            if options.rebuild or options.include_subagents or base.state.facts.get("digested") != _inputs(base):
                _digest(base, options, sessions, report)
            else:
                base.write_views()
        report.notices += base.take_notices() + _notices(base, options.selection, harvest)
        return report


def _digest(base: KnowledgeBase, options: RunOptions, sessions: list[str], report: RunReport) -> None:
    # Imported here, so that a run with nothing new does not pay for the later stages.
    from pipeline.harvest.history import History
    from pipeline.mature.advance import mature
    from pipeline.mature.index import index_sessions, log_run
    from pipeline.propose.patches import publish
    from pipeline.propose.proposals import propose_all
    from pipeline.route.clauses import clauses_of
    from pipeline.route.lessons import find_lessons
    from pipeline.route.rulebook import Rulebook
    from pipeline.route.staging import stage
    from pipeline.route.tree import draft_tree, grow_tree

    rules = Rulebook.load(base.project.forge)
    while True:
        # The slow part needs no lock; it starts over if another process changes the ledger meanwhile.
        end = base.ledger.end()
        history = History(base.ledger.batches())
        clauses = clauses_of(history, rules)
        candidates = find_lessons(history, clauses, rules, include_subagents=options.include_subagents)
        drafts = draft_tree(history, rules)
        with base.change("rebuild" if options.rebuild else "run") as change:
            if not base.ledger.log.holds(end) or base.ledger.end() != end:
                continue
            if options.rebuild:
                _discard_derived(change)
            staged = stage(change, candidates)
            grow_tree(change, drafts)
            index_sessions(change, history)  # maturing needs to know which agents are in use
            matured = mature(change, history, clauses, rules)
            index_sessions(change, history)
            report.proposals = len(propose_all(change))
            notes = [f"Staged {o.id} as {o.type} ({o.form})." for o in staged if o.worthy]
            log_run(change, sessions, matured.notes + notes)
            change.state.facts["digested"] = _inputs(base, change)
        break
    report.staged, report.crystallized, report.conflicts = len(staged), len(matured.entries), len(matured.conflicts)
    publish(base)
    latest = list(history.sessions)[-1:]
    write_whole(base.path(".last_run"), " ".join([clock.stamp(), *latest]).encode() + b"\n")


def _inputs(base: KnowledgeBase, change: Change | None = None) -> str:
    """Changes with anything that the later stages depend on."""
    state = change.state if change else base.state
    files = [file for agent in agents_in_use(state) for file in loaded_files(base.project, agent)]
    texts = b"".join(encode(file.text) for file in files) + (read_if_present(base.path("rules.yaml")) or b"")
    end = base.ledger.end()
    return (
        f"{__version__} {clock.day()} {end.offset} {zlib.crc32(end.seal + texts):08x} {state.facts.get('reviewed', '')}"
    )


def _discard_derived(change: Change) -> None:
    """Drop what only the ledger shaped. Verdicts, edits, notes and hand-written records stay."""
    state = change.state
    referred = {side.observation for conflict in state.conflicts.values() for side in (conflict.old, conflict.new)}
    referred |= {observation.merged_into for observation in state.observations.values()}
    decided = {p.entry for p in state.proposals.values() if p.state != "pending" or p.pinned}
    for observation in list(state.observations.values()):
        entry = state.entries.get(observation.promoted_to or "")
        if (
            observation.untouched
            and observation.id not in referred
            and not (entry and (entry.pinned or entry.id in decided))
        ):
            change.drop(observation)
            if entry:
                change.drop(entry)


def _back_up(base: KnowledgeBase) -> str:
    folder = base.private / "rebuilds" / f"{clock.stamp().replace(':', '')}-{base.state.seq}"
    with base.locked():
        skipped = shutil.ignore_patterns(".cache", ".lock")
        shutil.copytree(base.project.forge, folder, symlinks=True, ignore=skipped, dirs_exist_ok=True)
        for old in sorted(folder.parent.iterdir())[:-_REBUILD_BACKUPS_KEPT]:
            shutil.rmtree(old)
    return str(folder)


def _notices(base: KnowledgeBase, selection: Selection, harvest: Harvest) -> list[str]:
    notices = [f"Could not read {path}: {cause}." for path, cause in harvest.found.unreadable.items()]
    if harvest.skipped_lines:
        notices.append(
            f"Skipped {plural(harvest.skipped_lines, 'invalid or unknown line')}; `insight-forge doctor` lists them."
        )
    notices += [
        f"{batch.path} is large but yielded no message: the format may have changed."
        for batch in harvest.batches
        if has_drifted(batch)
    ]
    if harvest.deferred:
        notices.append(
            f"Left {plural(harvest.deferred, 'transcript')} for a later run: still active, or left out by a flag."
        )
    if not harvest.found.paths and (selection.folders or not base.ledger.progress()):
        notices.append(nothing_found(base, selection, harvest.found.elsewhere))
    return notices


def nothing_found(base: KnowledgeBase, selection: Selection, elsewhere: int) -> str:
    folders = ", ".join(map(str, search_folders(selection)))
    if selection.folders:
        return f"No transcripts (.jsonl or .jsonl.zst) in {folders}. Check the path given to --from."
    others = f" ({elsewhere} there belong to other folders)" if elsewhere else ""
    return (
        f"No transcripts of {base.project.main} in {folders}{others}. "
        "Try --project DIR, --fuzzy-cwd or --from PATH, or set CLAUDE_CONFIG_DIR or CODEX_HOME."
    )


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A run makes many objects and no cycles worth collecting; the collector would only slow it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
