"""The `/insight-forge` skill, which lets an agent drive every command but the verdicts."""

import json
import re
import shutil
import zlib
from collections.abc import Sequence
from pathlib import Path

from pipeline.errors import ForgeError
from pipeline.hooks.setup import Step, executable, location_options, place, program, remove_if_empty
from pipeline.project import Project
from pipeline.store.events import Agent
from pipeline.store.files import read_if_present, write_whole

ALLOWED = (
    "run",
    "queue",
    "show",
    "status",
    "briefing",
    "captured",
    "note",
    "challenge",
    "evidence",
    "council",
    "distill --prepare",
    "distill --answer",
)
_DESCRIPTION = "Find lessons in this project's agent sessions, give the briefing, or lead a reflection"
_HINT = (
    "[--since DATE | --rebuild | --challenge | --council ID | --evidence [ID] | distill | briefing | check | reflect]"
)
_REQUEST = {"claude": "Their request: $ARGUMENTS", "codex": "Their request is what follows the skill's name."}
_CODEX_POLICY = b"policy:\n  allow_implicit_invocation: false\n"
_SEAL = re.compile(rb"(.*)<!-- insight-forge ([0-9a-f]{8}) -->\s*", re.DOTALL)


def install(project: Project, agents: Sequence[Agent], *, everywhere: bool, force: bool = False) -> list[Step]:
    steps = []
    for agent, files in _files(project, agents, everywhere, force):
        options = location_options(project, agent, everywhere)
        for path, content in zip(files, (_skill(agent, options), _CODEX_POLICY), strict=False):
            same = read_if_present(path) == content
            if not same:
                write_whole(path, content)
            steps.append(Step(agent, path, "already installed" if same else "written"))
    return steps


def uninstall(project: Project, agents: Sequence[Agent], *, everywhere: bool, force: bool = False) -> list[Step]:
    steps = []
    for agent, files in _files(project, agents, everywhere, force):
        steps.append(Step(agent, files[0], "removed" if files[0].exists() else "not installed"))
        if files[0].exists():
            for path in reversed(files):
                path.unlink(missing_ok=True)
                remove_if_empty([path.parent])
            remove_if_empty(files[0].parents[1 : 2 if everywhere else 3])
    return steps


def _files(project: Project, agents: Sequence[Agent], everywhere: bool, force: bool) -> list[tuple[Agent, list[Path]]]:
    """Each agent's files, `SKILL.md` first, once it is certain that none holds somebody's work."""
    found = []
    for agent in agents:
        lead = "" if everywhere else ".claude/" if agent == "claude" else ".agents/"
        names = ["SKILL.md", *["agents/openai.yaml"] * (agent == "codex")]
        paths = [place(agent, None if everywhere else project.root, f"{lead}skills/insight-forge/{n}") for n in names]
        for path in paths:
            if not force and (content := read_if_present(path)) and not _unedited(content.replace(b"\r\n", b"\n")):
                raise ForgeError(f"{path} has been edited, or is not ours. Move it away, or pass --force to lose it.")
        found.append((agent, paths))
    return found


def _unedited(content: bytes) -> bool:
    sealed = _SEAL.fullmatch(content)
    return content == _CODEX_POLICY or (sealed is not None and int(sealed[2], 16) == zlib.crc32(sealed[1]))


def _skill(agent: Agent, options: str) -> bytes:
    # The bare name keeps this machine's paths out of a file that may be committed.
    on_path = shutil.which("insight-forge")
    command = "insight-forge" if on_path and executable().samefile(on_path) else program(agent)
    front: dict[str, object] = {"name": "insight-forge", "description": _DESCRIPTION}
    if agent == "claude":
        tools = [f"Bash({command} {name}:*)" for name in ALLOWED]
        front |= {"argument-hint": _HINT, "disable-model-invocation": True, "allowed-tools": tools}
    body = Path(__file__).with_name("skill.md").read_text(encoding="utf-8")
    body = body.format(
        program=command, options=options and f" End each command with `{options.strip()}`.", request=_REQUEST[agent]
    )
    header = "".join(f"{name}: {json.dumps(value)}\n" for name, value in front.items())
    content = f"---\n{header}---\n\n{body}\n".encode()
    return content + b"<!-- insight-forge %08x -->\n" % zlib.crc32(content)
