"""The one check that keeps verdicts, consent, installs and model calls out of an agent's shell."""

import click

from pipeline.caller import agent_variable
from pipeline.errors import ForgeError

# What an agent may run: commands that read, stage or propose. Any other is the person's, a new one included.
# Each names the options that make it the person's after all.
OPEN_TO_AGENTS: dict[str, tuple[str, ...]] = {
    "audit": (),
    "briefing": (),
    "bundle create": (),
    "bundle list": (),
    "bundle verify": (),
    "captured": (),
    "challenge": (),
    "conflicts": (),
    "council": ("--with",),
    "distill": ("--with", "--always", "--ask", "--never"),
    "doctor": (),
    "evidence": (),
    "guards list": (),
    "hooks status": (),
    "ideas": ("--adopt", "--drop", "--keep"),
    "instincts evolve": (),
    "instincts export": (),
    "instincts import": (),
    "instincts projects": ("--remove",),
    "instincts promote": (),
    "instincts status": (),
    "note": (),
    "projects": (),
    "proposals": (),
    "queue": (),
    "rules check": (),
    "rules propose": (),
    "run": ("--all-projects",),
    "search": (),
    "show": (),
    "status": (),
    "summary": (),
    "watch": (),
}


def refuse_agents(context: click.Context) -> None:
    """Raises ForgeError if this is an agent's shell and the command is the person's to run."""
    variable = agent_variable()
    if not variable:
        return
    name = context.command_path.removeprefix(f"{context.find_root().command_path} ")
    if name in OPEN_TO_AGENTS:
        given = {
            flag for option in context.command.params if context.params.get(option.name or "") for flag in option.opts
        }
        reserved = [flag for flag in OPEN_TO_AGENTS[name] if flag in given]
        if not reserved:
            return
        name = f"{name} {reserved[0]}"
    raise ForgeError(
        f"`{name}` is for the user to run, and this is an agent's shell ({variable} is set). "
        "Nothing was done. The user can run it in a terminal of their own."
    )
