"""Rules whose wish an agent has a setting for, which needs no tokens and cannot be forgotten."""

from collections.abc import Iterator
from contextlib import suppress

from pipeline.agents.registry import AGENTS, having
from pipeline.errors import ForgeError
from pipeline.instructions.sentences import RuleSentence
from pipeline.project import Project
from pipeline.stages.audit.denials import read_settings
from pipeline.stages.audit.findings import UNSAVED, Finding
from pipeline.store.proposal_kinds import Setting
from pipeline.store.records import Proposal


def settable(project: Project, written: list[RuleSentence]) -> Iterator[Finding]:
    seen: set[tuple[str, str]] = set()
    for name in having("permissions"):
        agent = AGENTS[name]
        for rule in (own for own in written if name in own.readers and not own.source.scope):
            wishes = [wish for wish in agent.permissions.wishes_in(rule.meaning) if (name, wish) not in seen]
            seen.update((name, wish) for wish in wishes)
            if wishes := [wish for wish in wishes if not _is_set(project, name, wish)]:
                detail = f"{agent.title} does this by itself unless a setting says otherwise."
                target = agent.permissions.files[0 if rule.source.audience == "team" else -1]
                reason = f"{rule.place} asks for this. {detail}"
                fixes = tuple(
                    Proposal(id=UNSAVED, kind=Setting(), target=target, text=w, reason=reason) for w in wishes
                )
                yield Finding("setting", rule.source.name, rule.line, detail, rule.text, "Turn it off.", fixes=fixes)


def _is_set(project: Project, name: str, wish: str) -> bool:
    agent = AGENTS[name]
    texts = list(read_settings(project).values())
    with suppress(OSError):
        texts.append((agent.home() / agent.hooks.home_file).read_text(encoding="utf-8-sig", errors="replace"))
    try:
        return any(agent.permissions.has_setting(text, wish) for text in texts)
    except ForgeError:
        return False
