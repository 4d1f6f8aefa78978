"""The options of commands that can call a model."""

from functools import wraps
from typing import Any

import click

from insight_forge_tui.cli.options import Callback, yes_option
from pipeline.clients.client import DEFAULT_TIMEOUT
from pipeline.clients.finding import CLIENTS
from pipeline.extras.model_pass.offer import find_client
from pipeline.store.base import KnowledgeBase


def with_client(callback: Callback) -> Callback:
    """Goes below `with_base`. Adds --with, its settings and --yes, and passes `client`, which is None without."""

    @click.option("--with", "name", type=click.Choice(CLIENTS), help="Ask the model through this client of yours.")
    @click.option("--model", default="", metavar="NAME", help="Default: the client's own.")
    @click.option("--timeout", type=click.FloatRange(0, min_open=True), default=DEFAULT_TIMEOUT, metavar="SECONDS",
                  show_default=True, help="How long to wait for each answer.")  # fmt: skip
    @yes_option
    @wraps(callback)
    def connected(base: KnowledgeBase, name: str | None, model: str, timeout: float, **arguments: Any) -> Any:
        client = find_client(base, name, model, timeout) if name else None
        return callback(base, client=client, **arguments)

    return connected
