import click
from click.shell_completion import get_completion_class


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the tab-completion script for a shell.

    \b
    Examples:
      eval "$(insight-forge completion zsh)"
      insight-forge completion fish > ~/.config/fish/completions/insight-forge.fish
    """
    if completion := get_completion_class(shell):
        click.echo(completion(context.find_root().command, {}, "insight-forge", "_INSIGHT_FORGE_COMPLETE").source())
