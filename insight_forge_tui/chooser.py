"""What opens when the app is started outside any project: just the list of projects."""

from importlib.resources import files

from textual.app import App

from insight_forge_tui import themes
from insight_forge_tui.actions.projects import project_choice
from insight_forge_tui.screens.picker import Picker
from pipeline.config import Config
from pipeline.extras.projects.listing import Listed


class Chooser(App[None]):
    TITLE = "Insight Forge"
    CSS_PATH = str(files("styles") / "dialogs.tcss")
    ENABLE_COMMAND_PALETTE = False
    BINDINGS = [("ctrl+c", "quit")]  # noqa: RUF012

    def __init__(self, projects: list[Listed], config: Config) -> None:
        super().__init__()
        self.chosen: Listed | None = None
        self._projects = projects
        self.register_theme(themes.DARK)
        self.register_theme(themes.LIGHT)
        self.theme = config.theme if config.theme in self.available_themes else themes.DARK.name

    def on_mount(self) -> None:
        self.push_screen(Picker(project_choice(self._projects, self.size.width, self._choose)), lambda _: self.exit())

    def _choose(self, project: Listed) -> None:
        self.chosen = project
