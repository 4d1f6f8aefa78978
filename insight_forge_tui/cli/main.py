"""The command group: lazy commands, shared options, and errors as one line."""

import io
import os
import sys
from importlib import import_module
from pathlib import Path

import click

from insight_forge_tui.cli.output import warn
from pipeline import __version__
from pipeline.errors import ForgeError, explain

_SHARED_OPTIONS = ("--project", "--forge-dir")
SECTIONS = {
    "Every day": ("tui", "run", "queue", "show", "accept", "reject", "search"),
    "Review further": ("proposals", "edit", "undo", "snooze", "conflicts", "resolve", "evidence", "summary"),
    "Find more lessons": ("distill", "note", "ideas", "watch", "rules"),
    "Check the rules that you have": ("audit", "guards", "challenge", "council"),
    "Inside your agents": ("hooks", "skill", "briefing", "captured", "hook"),
    "Across projects and people": ("projects", "instincts", "bundle"),
    "Upkeep": ("status", "doctor", "forget", "completion"),
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(path.stem for path in Path(__file__).with_name("commands").glob("[a-z]*.py"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"insight_forge_tui.cli.commands.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.list_commands(ctx)))
        for title, names in SECTIONS.items():
            found = {name: command for name in names if (command := self.get_command(ctx, name))}
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), own.get_short_help_str(200)) for name, own in found.items()])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand as error:  # click suggests only among commands that are imported already
            raise click.NoSuchCommand(error.command_name, possibilities=self.list_commands(ctx), ctx=ctx) from None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Shared options may come before the command, and no command means `run`."""
        shared: list[str] = []
        while args and args[0].partition("=")[0] in _SHARED_OPTIONS:
            count = 1 if "=" in args[0] else 2
            shared, args = shared + args[:count], args[count:]
        own_option = args[:1] in (["--help"], ["-h"], ["--version"])
        if not ctx.resilient_parsing and not own_option and (not args or args[0].startswith("-")):
            args = ["run", *args]
        return super().parse_args(ctx, args + shared)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="insight-forge")
def cli() -> None:
    """Turn what you keep telling your coding agents into reviewed diffs to CLAUDE.md and AGENTS.md.

    With no command, it does `run`. Every command takes --project DIR and --forge-dir DIR.

    \b
    Examples:
      insight-forge tui          read this project's history and review its lessons
      insight-forge tui --demo   the same on a made-up project
      insight-forge queue        list the lessons without the app
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        sys.exit(cli.main(prog_name="insight-forge", standalone_mode=False))
    except click.UsageError as error:
        name = error.ctx.command_path if error.ctx else "insight-forge"
        warn(f"error: {' '.join(error.format_message().split())} See `{name} --help`.")
        sys.exit(2)
    except click.Abort:
        warn("Stopped.")
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (ForgeError, OSError) as error:
        warn(f"error: {explain(error)}")
        sys.exit(1)
    except Exception as error:
        if os.environ.get("INSIGHT_FORGE_DEBUG"):
            raise
        cure = "Set INSIGHT_FORGE_DEBUG=1 for details, and please report it."
        warn(f"error: unexpected {type(error).__name__}. {cure}")
        sys.exit(70)
