"""Starts and stops enforcing a guard, and keeps the hook installed for as long as any is enforced."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from msgspec import structs

from pipeline import clock
from pipeline.errors import ForgeError
from pipeline.hooks import settings
from pipeline.hooks.judging import checksum_of
from pipeline.hooks.setup import SetupStep, agents_present
from pipeline.stages.guards.enforced import Enforced, changing_enforced, enforced_path, read_enforced
from pipeline.stages.guards.library import GuardInForce, record_of
from pipeline.store.base import KnowledgeBase
from pipeline.store.files import write_whole
from pipeline.store.intent import digest
from pipeline.store.records import Guard
from pipeline.text.literal import one_line, plural

NO_SANDBOX = "Guards prevent slips and are no sandbox: a script or another tool gets past them."


def would_have(guard: GuardInForce, stops: int) -> str:
    """What the hook would have done, as the rest of a sentence."""
    if guard.check.kind == "after":
        return f"sent the agent back in {plural(stops, 'turn')}"
    done = "given the agent the rule after" if guard.check.kind == "on_error" else "refused"
    return f"{done} {plural(stops, 'call')}"


def files_to_write(base: KnowledgeBase) -> list[Path]:
    """The agents' settings that `enforce` would put the hook in. Raises ForgeError if one cannot be edited."""
    return settings.lacking_guard_hook(base.project, agents_present("hooks"))


def enforce(base: KnowledgeBase, guard: GuardInForce, when: datetime | None = None) -> list[SetupStep]:
    """Returns what was done to the agents' settings."""
    files_to_write(base)
    with base.locked():
        if not guard.enforced:
            with base.change("enforce", undoable=True) as change:
                record = change.put(structs.replace(record_of(change.state, guard), enforced=clock.stamp(when)))
                write_whole(_receipt(base, record), b"")
                change.label = f"Enforced {guard.id}"
        return follow_records(base, [] if guard.enforced else [guard.id])


def stop_enforcing(base: KnowledgeBase, guard_id: str) -> list[SetupStep]:
    """Also for a guard whose line is gone."""
    if guard_id not in read_enforced(enforced_path(base.project.main)):
        raise ForgeError(f"{one_line(guard_id, 40)} is not enforced. `insight-forge guards` shows which are.")
    with base.locked():
        with base.change("enforce", undoable=True) as change:
            if known := change.state.guards.get(guard_id):
                change.put(structs.replace(known, enforced=""))
            change.label = f"Stopped enforcing {guard_id}"
        return follow_records(base, [guard_id])


def follow_records(base: KnowledgeBase, guard_ids: Iterable[str]) -> list[SetupStep]:
    """Enforce these guards or not, as their records say. A record can come by clone, but its receipt cannot."""
    project = base.project
    with changing_enforced(enforced_path(project.main), project.main) as guards:
        for key in guard_ids:
            record = base.state.guards.get(key)
            if record and record.enforced and _receipt(base, record).exists():
                checksum = checksum_of(project.root, record.file) if _is_written(project.root, record) else 0
                guards[key] = Enforced(record.rule, record.check, record.enforced, record.file, checksum)
            else:
                guards.pop(key, None)
    if guards:
        return settings.install_guard_hook(project, agents_present("hooks"))
    return settings.uninstall_guard_hook(project)


def _is_written(root: Path, record: Guard) -> bool:
    """If not as it stands, the hook looks for it before it first acts."""
    path = root / Path(record.file).expanduser()
    return path.is_file() and record.rule.encode() in path.read_bytes()


def _receipt(base: KnowledgeBase, record: Guard) -> Path:
    return base.private / "enforced" / digest(repr((record.check, record.enforced)).encode())
