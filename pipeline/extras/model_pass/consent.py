"""Standing consent. It is kept beside the person's settings, so that no repository can give it."""

import os
from datetime import timedelta
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from pipeline import clock
from pipeline.clients.finding import label_of
from pipeline.config import config_path
from pipeline.errors import ForgeError
from pipeline.store.base import KnowledgeBase
from pipeline.store.files import lock_on, read_if_present, write_whole

FEWEST_TURNS = 20
_ALL_PROJECTS = "all"
Choice = Literal["always", "ask", "never"]


class Consent(Struct, frozen=True, omit_defaults=True):
    choice: Choice = "ask"
    client: str = ""
    """The only client that "always" allows."""
    model: str = ""
    project: str = ""
    """Where the project was at the time, for whoever reads the file."""

    def meaning(self, *, everywhere: bool = False) -> str:
        where = "any project" if everywhere else "this project"
        if self.choice == "always":
            return (
                f"When you open the app or type `run` in {where}, {FEWEST_TURNS} or more new turns with any agent go "
                f"through {label_of(self.client)} without asking, at most once a day."
            )
        if self.choice == "never":
            return f"The model pass is no longer offered in {where}."
        return f"Nothing is sent from {where} without asking you."


def consent_of(base: KnowledgeBase) -> Consent:
    """The project's own, or else that for all projects."""
    given = _read()
    return given.get(_project_key(base)) or given.get(_ALL_PROJECTS) or Consent()


def set_consent(base: KnowledgeBase, consent: Consent, *, everywhere: bool = False) -> None:
    """A choice for all projects replaces their own, except that a project's "never" stays."""
    _path().parent.mkdir(parents=True, exist_ok=True)
    with lock_on(_path().with_suffix(".lock")):
        given = _read()
        if everywhere:
            given = {key: kept for key, kept in given.items() if kept.choice == "never"} | {_ALL_PROJECTS: consent}
        else:
            if not _project_key(base):
                base.identity.settle(create=True)
                write_whole(base.private / "consent-key", os.urandom(8).hex().encode(), durable=True)
            given[_project_key(base)] = msgspec.structs.replace(consent, project=str(base.project.main))
        write_whole(_path(), msgspec.json.format(msgspec.json.encode(given)), b"\n", durable=True)


def called_today(base: KnowledgeBase) -> bool:
    """Whether a call began in the last 24 hours, however it ended."""
    last = read_if_present(base.private / "last-call") or b""
    return last > clock.stamp(clock.now() - timedelta(days=1)).encode()


def note_call(base: KnowledgeBase) -> None:
    write_whole(base.private / "last-call", clock.stamp().encode(), durable=True)


def _project_key(base: KnowledgeBase) -> str:
    """The private folder follows a project that moves, and is not given to another repository at its path."""
    return (read_if_present(base.private / "consent-key") or b"").decode()


def _path() -> Path:
    return config_path().with_name("consent.json")


def _read() -> dict[str, Consent]:
    try:
        text = (read_if_present(_path()) or b"").decode("utf-8-sig")
        return msgspec.json.decode(text.strip() or "{}", type=dict[str, Consent])
    except ValueError as error:
        raise ForgeError(f"{_path()} cannot be read ({error}), so it allows nothing. Correct or delete it.") from None
