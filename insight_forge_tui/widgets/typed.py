"""Keeps a command from overtaking the text that was typed before it."""

import asyncio

from textual.widget import Widget


async def typed_in(*fields: Widget) -> None:
    """Wait until the fields have taken in every key sent to them so far."""
    for field in fields:
        reached = asyncio.Event()
        if field.call_later(reached.set):
            await reached.wait()
