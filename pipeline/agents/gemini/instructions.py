"""Which instruction files Gemini CLI loads."""

from pathlib import Path

from pipeline.agents.gemini import GEMINI
from pipeline.agents.named_files import NamedFiles
from pipeline.agents.settings_files import commented_json, read_settings, strings, value_of
from pipeline.instructions.loading import InstructionFile, existing
from pipeline.project import Project


class _Instructions(NamedFiles):
    def names(self, project: Project) -> tuple[str, ...]:
        return _named_in(project.root / ".gemini") or _personal_names()

    def others(self, project: Project) -> list[InstructionFile]:
        return existing(GEMINI.home() / name for name in self.names(project))

    def global_target(self) -> Path:
        paths = [GEMINI.home() / name for name in _personal_names()]
        return next(filter(Path.is_file, paths), paths[0])


def _personal_names() -> tuple[str, ...]:
    return _named_in(GEMINI.home()) or GEMINI.instruction_names


def _named_in(folder: Path) -> tuple[str, ...]:
    """The setting `context.fileName`. A repository's settings can name no file outside their folder."""
    named = value_of(read_settings(folder / "settings.json", commented_json), "context", "fileName")
    names = [named] if isinstance(named, str) else strings(named)
    return tuple(name for name in names if name.isprintable() and name.endswith(".md") and Path(name).name == name)


PART = _Instructions(GEMINI)
