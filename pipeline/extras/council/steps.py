"""Plans a council, writes its prompts, and has a client answer them."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from pipeline import clock
from pipeline.clients.answers import strict_object
from pipeline.clients.client import Client
from pipeline.clients.finding import label_of
from pipeline.errors import ForgeError
from pipeline.extras.council import prompts
from pipeline.extras.council.prompts import ATTACKERS, PROSECUTOR_FILE, VERDICT_FILE, Attacker
from pipeline.extras.council.verdict import CouncilVerdict, council_folders, council_verdict, date_of, read_answer
from pipeline.stages.review.lookup import find_entry, find_lesson
from pipeline.store.base import KnowledgeBase
from pipeline.store.files import write_whole
from pipeline.store.records import Entry
from pipeline.text.invisible import without_invisible
from pipeline.text.literal import estimate_tokens, plural
from pipeline.text.redact import redact

REST_DAYS = 30
_ATTACK_TOKENS = 400
_SCHEMA = strict_object(answer={"type": "string"})


@dataclass(frozen=True)
class Council:
    """What would be asked. Planning one writes and sends nothing."""

    entry: Entry
    folder: str
    facts: str
    waiting: tuple[Attacker, ...]
    """Those who have not answered yet."""
    forgotten: int
    """How many sessions had been forgotten when it was planned."""

    @property
    def tokens(self) -> int:
        texts = [prompts.attack_prompt(attacker, self.facts) for attacker in self.waiting]
        texts.append(prompts.prosecutor_prompt(self.facts, [""] * len(ATTACKERS)))
        return sum(map(estimate_tokens, texts)) + _ATTACK_TOKENS * len(ATTACKERS)

    def summary(self) -> str:
        calls = plural(len(self.waiting) + 1, "call")
        return f"{self.entry.id} and its evidence, about {self.tokens:,} tokens in {calls}"


def plan_council(base: KnowledgeBase, typed_id: str, *, force: bool = False, resume: bool = False) -> Council:
    """`resume` takes up a recent council that has no verdict yet, instead of refusing a second one."""
    if not (entry := find_entry(base.state, typed_id)):
        staged = find_lesson(base.state, typed_id).id
        raise ForgeError(f"{staged} is not a rule yet. Accept it first.")
    facts = prompts.describe_entry(entry, base.state.observations.get(entry.from_staging))
    earlier = council_folders(base, entry.id)
    if earlier and not force and (age := clock.days_since(date_of(last := earlier[-1]))) < REST_DAYS:
        if resume and not read_answer(base, f"{last}/{VERDICT_FILE}"):
            waiting = tuple(attacker for attacker in ATTACKERS if not _is_answered(base, last, attacker, facts))
            return Council(entry, last, facts, waiting, len(base.state.forgotten))
        raise ForgeError(
            f"{entry.id} had a council on {date_of(last)}, in {base.path(last)}. "
            f"Wait {plural(REST_DAYS - age, 'day')} for the next, or pass --force."
        )
    today = f"council/{entry.id}-{clock.day()}"
    names = [today, *(f"{today}-{number}" for number in range(2, len(earlier) + 2))]
    folder = next(name for name in names if name not in earlier)
    return Council(entry, folder, facts, ATTACKERS, len(base.state.forgotten))


def write_prompts(base: KnowledgeBase, council: Council) -> Path:
    files = {attacker.prompt_file: prompts.attack_prompt(attacker, council.facts) for attacker in ATTACKERS}
    files[PROSECUTOR_FILE] = prompts.prosecutor_prompt(council.facts, [a.placeholder for a in ATTACKERS])
    files["README.md"] = prompts.readme(council.entry.id)
    with base.locked():
        if len(base.state.forgotten) != council.forgotten:
            raise ForgeError("A session was forgotten after this council was planned. Run the command again.")
        for attacker in council.waiting:
            base.path(f"{council.folder}/{attacker.answer_file}").unlink(missing_ok=True)
        for name, text in files.items():
            write_whole(base.path(f"{council.folder}/{name}"), without_invisible(text).encode())
    return base.path(council.folder)


def hold_council(
    base: KnowledgeBase, council: Council, client: Client, on_attack: Callable[[str], None] = lambda title: None
) -> CouncilVerdict:
    """Make the calls that the person has agreed to. Answers are saved as they come, so none is paid for twice."""

    def ask(prompt: str, name: str) -> None:
        answer = client.ask(f"{prompt}\nPut your whole answer, as Markdown, in `answer`.\n", _SCHEMA).get("answer")
        if not isinstance(answer, str) or not answer.strip():
            raise ForgeError(
                f"{label_of(client.name)} gave an empty answer for {name}. Run the command again to continue."
            )
        if not folder.is_dir():
            raise ForgeError(f"{folder} was erased meanwhile, so the answer was not kept. Run the command again.")
        write_whole(
            base.path(f"{council.folder}/{name}"),
            f"{redact(without_invisible(answer)).strip()}\n".encode(errors="replace"),
        )

    def attack(attacker: Attacker) -> None:
        ask(prompts.attack_prompt(attacker, council.facts), attacker.answer_file)
        on_attack(attacker.title)

    folder = write_prompts(base, council)
    with ThreadPoolExecutor(len(ATTACKERS)) as pool:
        try:
            failures = [call.exception() for call in [pool.submit(attack, attacker) for attacker in council.waiting]]
        except KeyboardInterrupt:
            client.stop.set()
            raise
    if failure := next(filter(None, failures), None):
        raise failure
    attacks = [read_answer(base, f"{council.folder}/{attacker.answer_file}") for attacker in ATTACKERS]
    ask(prompts.prosecutor_prompt(council.facts, attacks), VERDICT_FILE)
    verdict = council_verdict(base, council.entry.id)
    assert verdict is not None
    return verdict


def _is_answered(base: KnowledgeBase, folder: str, attacker: Attacker, facts: str) -> bool:
    """An answer about an earlier wording of the rule does not count."""
    rule_line = facts.split("\n")[1][:1000]
    asked = read_answer(base, f"{folder}/{attacker.prompt_file}").split("\n")
    same_rule = any(line[:1000] == rule_line for line in asked)
    return same_rule and bool(read_answer(base, f"{folder}/{attacker.answer_file}"))
