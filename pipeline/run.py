"""One run: reads what is new in the transcripts, and brings lessons and proposals up to date."""

import gc
import shlex
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module

import msgspec

from pipeline import __version__, clock
from pipeline.extras.instincts.registry import others_stamp
from pipeline.instructions.loading import encode, files_in_play
from pipeline.stages.harvest.collect import Harvest, ReportProgress, collect, has_drifted
from pipeline.stages.harvest.discover import Found, Selection, search_folders
from pipeline.stages.mature.artifacts import Artifacts
from pipeline.store.base import KnowledgeBase
from pipeline.store.events import READER_VERSION
from pipeline.store.files import read_if_present
from pipeline.text.literal import plural

_REBUILD_BACKUPS_KEPT = 3
_FOLDERS_NAMED = 5
_LATER_MODULES = (
    *("filelock", "markdown_it", "tree_sitter", "tree_sitter_bash", "pipeline.derive", "pipeline.rereading"),
    *("pipeline.stages.propose.patches", "pipeline.stages.propose.proposals", "pipeline.stages.review.queue"),
)


@dataclass(frozen=True)
class RunOptions:
    selection: Selection = field(default_factory=Selection)
    rebuild: bool = False
    include_subagents: bool = False
    unattended: bool = False
    """Nobody reads the report, so what is said only once is left for a later run to say."""
    following: bool = False
    """It follows a run of the same watch, which has said what is missing or left for later."""


@dataclass
class RunReport:
    sessions: int = 0
    """Sessions in which something new was read."""
    staged: int = 0
    crystallized: int = 0
    conflicts: int = 0
    proposals: int = 0
    waiting: int = 0
    """The length of the short queue afterwards."""
    notices: list[str] = field(default_factory=list)
    """What the person should know: unreadable files, skipped lines, a restored knowledge base."""

    def summary(self) -> str:
        found = [(self.staged, "new lesson"), (self.conflicts, "conflict"), (self.proposals, "diff")]
        parts = [plural(count, noun) for count, noun in found if count]
        if self.crystallized:
            parts.insert(1 if self.staged else 0, f"{self.crystallized} confirmed")
        if not self.sessions and not parts:
            return "Nothing new."
        lead = f"Read {plural(self.sessions, 'session')}" if self.sessions else "From what was read before"
        return f"{lead}: {', '.join(parts) or 'no new lesson'}."


class _Settled(msgspec.Struct):
    """How things stood when a run last ended. While they still do, the next run need not open the journal."""

    stamp: str
    waiting: int


def run(base: KnowledgeBase, options: RunOptions, progress: ReportProgress = lambda done, total: None) -> RunReport:
    with _collector_paused():
        forced = options.rebuild or options.include_subagents
        settled = None if forced or base.loaded else base.cache.load("settled", _Settled)
        if settled is None or settled.stamp != _stamp(base, _inputs(base)):
            settled = None
            base.refresh()
        report = RunReport()
        if options.rebuild and base.state.seq:
            report.notices.append(f"The knowledge base as it was is kept in {_back_up(base)}.")
        harvest = collect(base, options.selection, progress, afresh=options.rebuild, meanwhile=_load_later_stages)
        if settled and not harvest.batches:
            report.waiting = settled.waiting
        elif base.ledger.progress() or base.state.seq:
            _advance(base, options, harvest, report)
        if not options.unattended:
            report.notices += base.take_notices() + _notices(base, options, harvest)
        return report


def _load_later_stages() -> None:
    """Done while other processes read, since afterwards their cores would only wait for it."""
    from pipeline.stages.mining.rulebook import load_built_in

    for name in _LATER_MODULES:
        import_module(name)
    load_built_in()


def _advance(base: KnowledgeBase, options: RunOptions, harvest: Harvest, report: RunReport) -> None:
    # Imported here, so that a run with nothing new does not pay for the later stages.
    from pipeline.stages.review.queue import short_queue

    sessions = list(dict.fromkeys(batch.source.session for batch in harvest.batches if batch.events))
    report.sessions = len(sessions)
    harvest.batches = [msgspec.structs.replace(batch, events=[]) for batch in harvest.batches]  # so they can be freed
    if options.rebuild or options.include_subagents or not _digested(base, _inputs(base)):
        from pipeline.derive import digest
        from pipeline.rereading import withdraw_misread

        if misread := withdraw_misread(base):
            report.notices.append(
                f"Read the transcripts again: {plural(misread, 'lesson')} quoted words that you did not type, "
                "which no longer count. Your verdicts are kept."
            )
        gains = digest(
            base, sessions, _inputs(base), rebuild=options.rebuild, include_subagents=options.include_subagents
        )
        report.staged, report.crystallized, report.conflicts, report.proposals = gains
    others = others_stamp(base)
    update_habits(base)
    with base.locked():
        base.write_views()
        report.waiting = len(short_queue(base.state, base.author))
        if _digested(base, inputs := _inputs(base)) and not base.problems and others == others_stamp(base):
            base.cache.save("settled", _Settled(_stamp(base, inputs), report.waiting))


def update_habits(base: KnowledgeBase) -> None:
    """Takes in what the person's other projects show, and what was decided there."""
    if others_stamp(base) or any(o.also_in or o.decided_elsewhere for o in base.state.observations.values()):
        from pipeline.extras.instincts.habits import offer_habits
        from pipeline.stages.propose.patches import publish

        if offer_habits(base):
            publish(base)


def _digested(base: KnowledgeBase, inputs: str) -> bool:
    return base.state.facts.digested == f"{inputs} {base.state.reviewed}"


def _inputs(base: KnowledgeBase) -> str:
    """Changes with anything outside the journal that the later stages depend on."""
    files = files_in_play(base.project, {read.source.agent for read in base.ledger.progress().values()})
    texts = b"".join(encode(file.text) for file in files) + (read_if_present(base.path("rules.yaml")) or b"")
    texts += Artifacts(base.project.root).stamp().encode()
    end = base.ledger.end()
    return f"{__version__} {READER_VERSION} {clock.day()} {end.offset} {zlib.crc32(end.seal + texts):08x}"


def _stamp(base: KnowledgeBase, inputs: str) -> str:
    return f"{inputs} {base.files_stamp()} {others_stamp(base)}"


def _back_up(base: KnowledgeBase) -> str:
    folder = base.private / "rebuilds" / f"{clock.stamp().replace(':', '')}-{base.state.seq}"
    with base.locked():
        skipped = shutil.ignore_patterns(".cache", ".lock")
        shutil.copytree(base.project.forge, folder, symlinks=True, ignore=skipped, dirs_exist_ok=True)
        for old in sorted(folder.parent.iterdir())[:-_REBUILD_BACKUPS_KEPT]:
            shutil.rmtree(old)
    return str(folder)


def _notices(base: KnowledgeBase, options: RunOptions, harvest: Harvest) -> list[str]:
    notices = [f"Could not read {path}: {cause}." for path, cause in harvest.found.unreadable.items()]
    if harvest.skipped_lines:
        notices.append(
            f"Skipped {plural(harvest.skipped_lines, 'invalid or unknown line')} that may hold your prompts; "
            "`insight-forge doctor` lists them."
        )
    notices += [
        f"{batch.path} is large but yielded no message: the format may have changed."
        for batch in harvest.batches
        if has_drifted(batch)
    ]
    if harvest.deferred and not options.following:
        notices.append(
            f"Left {plural(harvest.deferred, 'transcript')} for a later run: still active, or left out by a flag."
        )
    if harvest.found.likely and (_is_news(base, harvest) or not (harvest.found.paths or options.following)):
        notices.append(left_out(harvest.found, _FOLDERS_NAMED))
    if not (harvest.found.paths or options.following) and (options.selection.folders or not base.ledger.progress()):
        notices.append(nothing_found(base, options.selection, harvest.found.elsewhere))
    return notices


def _is_news(base: KnowledgeBase, harvest: Harvest) -> bool:
    """Likely transcripts may well be another project's, so `run` names them once. `doctor` always does."""
    told = base.private_cache.load("left-out", dict[str, int]) or {}
    if all(told.get(folder) == count for folder, count in harvest.found.likely.items()):
        return False
    base.private_cache.save("left-out", dict(harvest.found.likely))
    return True


def left_out(found: Found, most: int | None = None) -> str:
    folders = ", ".join(f"{folder} ({count})" for folder, count in found.likely.most_common(most))
    if most and len(found.likely) > most:
        folders += ", and more that `insight-forge doctor` lists"
    first = shlex.quote(found.likely.most_common(1)[0][0])
    return (
        f"Left out {plural(found.likely.total(), 'transcript')} that may be this project's, from folders that no "
        f"longer exist: {folders}. To include a folder's sessions: insight-forge run --also {first}"
    )


def nothing_found(base: KnowledgeBase, selection: Selection, elsewhere: int) -> str:
    searched = search_folders(selection)
    folders = ", ".join(map(str, [folder for folder in searched if folder.exists()] or searched))
    if selection.folders:
        return f"No transcripts in {folders}. Check the path given to --from."
    others = f" ({elsewhere} there belong to other folders)" if elsewhere else ""
    return (
        f"No transcripts of {base.project.main} in {folders}{others}. "
        f"Try --project DIR, --fuzzy-cwd, --from PATH, or `insight-forge doctor`."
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
