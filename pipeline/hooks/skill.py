"""The `/insight-forge` skill, which lets an agent drive every command but the verdicts."""

import json
import re
import shutil
import zlib
from collections.abc import Sequence
from pathlib import Path

from pipeline.agents.parts import Skill
from pipeline.agents.registry import AGENTS
from pipeline.errors import ForgeError
from pipeline.hooks.setup import SetupStep, executable, location_options, place, program, remove_if_empty
from pipeline.project import Project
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
_SEAL = re.compile(rb"(.*)<!-- insight-forge ([0-9a-f]{8}) -->\s*", re.DOTALL)


def install(project: Project, agents: Sequence[str], *, everywhere: bool, force: bool = False) -> list[SetupStep]:
    steps = []
    for agent, files in _files(project, agents, everywhere, force):
        options = location_options(project, agent, everywhere)
        for path, content in zip(
            files, (_skill(agent, options), *dict(AGENTS[agent].skill.files).values()), strict=True
        ):
            same = read_if_present(path) == content
            if not same:
                write_whole(path, content)
            steps.append(SetupStep(agent, path, "already installed" if same else "written"))
    return steps


def uninstall(project: Project, agents: Sequence[str], *, everywhere: bool, force: bool = False) -> list[SetupStep]:
    steps = []
    for agent, files in _files(project, agents, everywhere, force):
        steps.append(SetupStep(agent, files[0], "removed" if files[0].exists() else "not installed"))
        if files[0].exists():
            for path in reversed(files):
                path.unlink(missing_ok=True)
                remove_if_empty([path.parent])
            remove_if_empty(files[0].parents[1 : 2 if everywhere else 3])
    return steps


def _files(project: Project, agents: Sequence[str], everywhere: bool, force: bool) -> list[tuple[str, list[Path]]]:
    """Each agent's files, `SKILL.md` first, once it is certain that none holds somebody's work."""
    found = []
    for agent in agents:
        skill = AGENTS[agent].skill
        lead, names = "" if everywhere else f"{skill.folder}/", ["SKILL.md", *dict(skill.files)]
        paths = [place(agent, None if everywhere else project.root, f"{lead}skills/insight-forge/{n}") for n in names]
        for path in paths:
            if not force and (content := read_if_present(path)) and not _unedited(skill, content):
                raise ForgeError(f"{path} has been edited, or is not ours. Move it away, or pass --force to lose it.")
        found.append((agent, paths))
    return found


def _unedited(skill: Skill, content: bytes) -> bool:
    content = content.replace(b"\r\n", b"\n")
    sealed = _SEAL.fullmatch(content)
    return content in dict(skill.files).values() or (sealed is not None and int(sealed[2], 16) == zlib.crc32(sealed[1]))


def _skill(agent: str, options: str) -> bytes:
    # The bare name keeps this machine's paths out of a file that may be committed.
    on_path = shutil.which("insight-forge")
    command = "insight-forge" if on_path and executable().samefile(on_path) else program(agent)
    skill = AGENTS[agent].skill
    front: dict[str, object] = {"name": "insight-forge", "description": _DESCRIPTION}
    front |= skill.front_matter([f"{command} {name}" for name in ALLOWED], _HINT)
    body = Path(__file__).with_name("skill.md").read_text(encoding="utf-8")
    body = body.format(
        program=command, options=options and f" End each command with `{options.strip()}`.", request=skill.request
    )
    header = "".join(f"{name}: {json.dumps(value)}\n" for name, value in front.items())
    content = f"---\n{header}---\n\n{body}\n".encode()
    return content + b"<!-- insight-forge %08x -->\n" % zlib.crc32(content)
