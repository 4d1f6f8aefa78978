"""Which guards a piece of work may concern, at a cost that hardly grows with their number."""

from functools import cache, lru_cache

from pipeline.stages.guards.commands import Pattern, letter_runs, pattern
from pipeline.stages.guards.globs import matches_globs
from pipeline.stages.guards.hints import literal_in
from pipeline.stages.guards.work import Work
from pipeline.store.checks import Guarded


class Triggers:
    def __init__(self, guards: tuple[Guarded, ...]) -> None:
        self._on_commands: dict[Pattern, dict[str, Guarded]] = {}
        for guard in guards:
            for command in guard.check.on.command + guard.check.instead.command:
                self._on_commands.setdefault(pattern(command), {})[guard.id] = guard
        self._words = frozenset(word for own in self._on_commands for word in own.words)
        self._on_edits = [guard for guard in guards if guard.check.kind == "never" and guard.check.globs]
        self._names = {literal_in(glob) for guard in self._on_edits for glob in guard.check.globs}
        self._on_errors = [(guard.check.text.lower(), guard) for guard in guards if guard.check.kind == "on_error"]
        self.on_stop = [guard for guard in guards if guard.check.kind == "after"]
        self.needed = tuple(dict.fromkeys(command for guard in guards for command in guard.check.needs.command))
        self._with_words, self._on_path = cache(self._patterns_among), cache(self._guards_on)

    def near(self, work: Work) -> dict[str, Guarded]:
        """The `never` and `before` guards whose words or paths it has, by their ids."""
        guards: dict[str, Guarded] = {}
        if (text := work.lowered) and self._on_commands:
            for own in self._with_words(self._words.intersection(letter_runs(text))):
                if own.may_be_in(text) and own.may_have_options(text):
                    guards |= self._on_commands[own]
        for _, path in work.edits if self._on_edits else ():
            guards |= self._on_path(path)
        return guards

    def on_error(self, error: str) -> list[Guarded]:
        said = " ".join(error.lower().split())
        return [guard for text, guard in self._on_errors if text in said]

    def _patterns_among(self, words: frozenset[bytes]) -> list[Pattern]:
        return [own for own in self._on_commands if own.words <= words]

    def _guards_on(self, path: str) -> dict[str, Guarded]:
        if not any(map(path.lower().__contains__, self._names)):
            return {}
        return {
            guard.id: guard
            for guard in self._on_edits
            if matches_globs(guard.check.on.edit, path) or matches_globs(guard.check.instead.edit, path)
        }


triggers_of = lru_cache(maxsize=8)(Triggers)
