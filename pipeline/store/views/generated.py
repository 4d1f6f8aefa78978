"""Files that only report: the manifest, the folder guides and each entry's evidence bundle."""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from pipeline import __version__
from pipeline.store.cache import Cache
from pipeline.store.files import identity, inside, read_if_present, write_whole
from pipeline.store.journal import State
from pipeline.store.log import FORMAT
from pipeline.store.records import ENTRY_PREFIX, Entry, Evidence, Observation
from pipeline.store.views.yaml_syntax import items, scalar

_STAMP = re.compile(rb"(?:#|<!--) insight-forge: report ([0-9a-f]{8}).*\n")
_QUOTE_FIELDS = {name: name for name in ("quote", "source", "timestamp", "session", "file", "line")}
_EVIDENCE_GUIDE = """# Evidence Index

- `ledger.jsonl`: the redacted turns and commands, kept after the transcripts are gone.
- `bundles/<id>.yaml`: the quotes for and against each entry.
"""
_PROPOSALS_GUIDE = """# Proposals

Each pending proposal has a dated summary and a patch. `insight-forge accept ID` applies it and can be undone;
`git apply` takes the patch too.
"""


def write_report(forge: Path, name: str, text: str, *, force: bool = False) -> None:
    """Write a report, unless the person has edited it."""
    path, body = inside(forge, name), text.encode()
    stamp = f"insight-forge: report {zlib.crc32(body):08x}. If you edit this file, it is no longer updated."
    content = (f"<!-- {stamp} -->\n" if name.endswith(".md") else f"# {stamp}\n").encode() + body
    old = read_if_present(path)
    if old != content and (force or is_untouched(old)):
        write_whole(path, content)


def remove_report(path: Path, *, force: bool = False) -> None:
    if force or is_untouched(read_if_present(inside(path.parent, path.name))):
        path.unlink(missing_ok=True)


def is_untouched(content: bytes | None) -> bool:
    if not content:
        return True
    stamp = _STAMP.match(content)
    return stamp is not None and zlib.crc32(content[stamp.end() :].replace(b"\r\n", b"\n")) == int(stamp[1], 16)


@contextmanager
def changed_reports(forge: Path, kind: str, *, force: bool) -> Iterator[Callable[[list[str], object], bool]]:
    """Gives a test of whether some reports must be made again: because they, or what they are made from, changed."""
    cache = Cache(forge)
    known = cache.load(kind, dict[str, tuple[int, str]]) or {}
    asked: dict[str, tuple[int, str]] = {}
    due: list[list[str]] = []

    def on_disk(names: list[str]) -> str:
        return str([identity(f"{forge}/{name}") for name in names])

    def is_due(names: list[str], sources: object) -> bool:
        asked[names[0]] = zlib.crc32(msgspec.json.encode([__version__, sources])), on_disk(names)
        if changed := force or asked[names[0]] != known.get(names[0]):
            due.append(names)
        return changed

    yield is_due
    if due:
        cache.save(kind, asked | {names[0]: (asked[names[0]][0], on_disk(names)) for names in due})


def write_generated(forge: Path, state: State, tracked: frozenset[str], *, force: bool) -> None:
    """A `tracked` report may be a teammate's, so it is written only to erase what it quotes of ours."""
    spared = {name for name in tracked if not (force and _quotes_ours(forge, name, state))}
    guides = {
        "INSIGHTS.md": _manifest(state),
        "evidence/README.md": _EVIDENCE_GUIDE,
        "proposals/README.md": _PROPOSALS_GUIDE,
    }
    for name in guides.keys() - spared:
        write_report(forge, name, guides[name])
    with changed_reports(forge, "bundles", force=force) as is_due:
        for entry in state.entries.values():
            name, source = f"evidence/bundles/{entry.id}.yaml", state.observations.get(entry.from_staging)
            if source and name not in spared and is_due([name], _bundled(entry, source)):
                write_report(forge, name, _bundle(entry, source), force=force)
    for path in inside(forge, "evidence/bundles").glob("*.yaml"):
        if path.stem not in state.entries and f"evidence/bundles/{path.name}" not in spared:
            remove_report(path, force=force)


def _quotes_ours(forge: Path, name: str, state: State) -> bool:
    content = read_if_present(inside(forge, name)) or b""
    return any(session.encode() in content for session in (*state.sessions, *state.forgotten))


def _manifest(state: State) -> str:
    kinds = Counter(entry.kind for entry in state.entries.values())
    rows = [(f"logic/{kind}s.md", kinds[kind]) for kind in ENTRY_PREFIX] + [
        ("staging/observations.yaml", len(state.observations)),
        ("trace/exploration_tree.yaml", len(state.nodes)),
        ("trace/session_index.yaml", len(state.sessions)),
    ]
    table = "".join(f"| [{name}]({name}) | {count} |\n" for name, count in rows)
    intro = f"What Insight Forge has learned from this project's agent sessions. Format {FORMAT}."
    return f"# Insights\n\n{intro}\n\n| File | Records |\n|---|---|\n{table}"


def _bundled(entry: Entry, source: Observation) -> tuple[dict[str, str], dict[str, tuple[Evidence, ...]]]:
    head = {"id": entry.id, "rule": entry.rule, "from_staging": source.id, "searched": source.searched}
    return head, {"evidence": source.evidence, "remedies": source.remedies, "counter_evidence": source.against}


def _bundle(entry: Entry, source: Observation) -> str:
    head, lists = _bundled(entry, source)
    text = "".join(f"{name}: {scalar(value)}\n" for name, value in head.items())
    for name, quotes in lists.items():
        text += f"{name}:\n{items(quotes, _QUOTE_FIELDS).decode()}" if quotes else f"{name}: []\n"
    return text
