"""The six gates, and the phase order. Nothing in a bundle is executed."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from pipeline.extras.bundles.build import slug_of
from pipeline.extras.bundles.capabilities import capabilities_of
from pipeline.extras.bundles.model import Bundle, StepKind, content_hash, state_hash
from pipeline.extras.bundles.profiles import apply_profile, clean_text

_PROBLEMS_SHOWN = 3
_PHASE: dict[StepKind, int] = {"user_message": 0, "agent_message": 1, "act": 2, "observe": 3}


@dataclass(frozen=True)
class GateVerdict:
    gate: str
    passed: bool
    detail: str
    """What is wrong, or what held."""


@dataclass(frozen=True)
class Verification:
    gates: tuple[GateVerdict, ...]
    cycles: int
    out_of_phase: tuple[int, ...]
    """Steps that go back to an earlier phase within a tool cycle. They are remarked on and fail nothing."""

    @property
    def passed(self) -> bool:
        return all(verdict.passed for verdict in self.gates)


def _content_hash(bundle: Bundle) -> Iterator[str]:
    if content_hash(bundle) != bundle.content_hash:
        yield "the content has changed since it was sealed"


def _trace_completeness(bundle: Bundle) -> Iterator[str]:
    steps = bundle.trace.steps
    if bundle.trace.id != bundle.manifest.derived_from_trace_id:
        yield "the manifest names another trace"
    if len(steps) != bundle.trace.step_count:
        yield f"{len(steps)} steps of {bundle.trace.step_count}"
    if not steps or steps[0].kind != "user_message":
        yield "it does not start with a user turn"
    if gap := next((number for number, step in enumerate(steps, 1) if step.step != number), 0):
        yield f"step {gap} is missing or out of place"
    calls = {step.step for step in steps if step.tool_call}
    results = Counter(step.answers for step in steps if step.kind == "observe")
    for step in steps:
        if (step.kind == "act") != bool(step.tool_call):
            yield f"step {step.step} is not what its kind says"
        elif step.kind == "act" and results[step.step] != (0 if step.interrupted else 1):
            yield f"call {step.step} has {results[step.step]} results"
        elif step.kind == "observe" and not (step.answers in calls and step.answers < step.step):
            yield f"result {step.step} follows no call"


def _no_hidden_capability(bundle: Bundle) -> Iterator[str]:
    used = {
        capability for step in bundle.trace.steps if step.tool_call for capability in capabilities_of(step.tool_call)
    }
    for capability in sorted(used.difference(bundle.manifest.capabilities_required)):
        yield f"undeclared: {capability}"


def _authority(bundle: Bundle) -> Iterator[str]:
    steps = bundle.trace.steps
    allowed = [step.tool_call for step in steps if step.tool_call and step.permission == "allowed"]
    for capability in sorted({capability for call in allowed for capability in capabilities_of(call)}):
        if capability not in bundle.grants:
            yield f"not granted: {capability}"
        elif capability not in bundle.manifest.capabilities_required:
            yield f"granted without being declared: {capability}"
    refused = {step.step for step in steps if step.tool_call and step.permission != "allowed"}
    for step in steps:
        if step.answers in refused and step.status not in ("declined", "denied"):
            yield f"call {step.answers} was carried out without permission"


def _redaction_verify(bundle: Bundle) -> Iterator[str]:
    manifest = bundle.manifest
    for label, text in {
        "name": manifest.name,
        "description": manifest.description,
        "session": bundle.origin.session,
    }.items():
        if clean_text(text, bundle.profile) != text:
            yield f"the {label} is not redacted"
    if manifest.slug != slug_of(manifest.name):
        yield "the slug does not come from the name"
    for step, again in zip(bundle.trace.steps, apply_profile(bundle.trace.steps, bundle.profile), strict=True):
        if step != again:
            yield f"step {step.step} is not redacted"


def _replay_fidelity(bundle: Bundle) -> Iterator[str]:
    calls = {step.step: step.tool_call for step in bundle.trace.steps}
    for step in bundle.trace.steps:
        if (step.kind == "observe" or step.observation) and state_hash(
            calls.get(step.answers), step
        ) != step.state_hash:
            yield f"step {step.step} does not match its state hash"


_GATES: dict[str, tuple[Callable[[Bundle], Iterator[str]], str]] = {
    "content_hash": (_content_hash, "unchanged since it was sealed"),
    "trace_completeness": (_trace_completeness, "every call is answered or marked interrupted"),
    "no_hidden_capability": (_no_hidden_capability, "every capability in use is declared"),
    "authority": (_authority, "every call that ran was granted"),
    "redaction_verify": (_redaction_verify, "redacting again under profile {profile} changes nothing"),
    "replay_fidelity": (_replay_fidelity, "every observation matches its state hash"),
}


def verify(bundle: Bundle) -> Verification:
    verdicts = []
    for gate, (check, held) in _GATES.items():
        problems = list(check(bundle))
        if len(problems) > _PROBLEMS_SHOWN:
            problems[_PROBLEMS_SHOWN:] = [f"and {len(problems) - _PROBLEMS_SHOWN} more"]
        detail = "; ".join(problems) or held.format(profile=bundle.profile)
        verdicts.append(GateVerdict(gate, not problems, detail))
    return Verification(tuple(verdicts), *_phase_order(bundle))


def _phase_order(bundle: Bundle) -> tuple[int, tuple[int, ...]]:
    """A cycle runs from deciding through acting to observing. A result closes it, and so does the person speaking."""
    cycles, backwards = min(1, len(bundle.trace.steps)), []
    for before, step in pairwise(bundle.trace.steps):
        if _PHASE[step.kind] < _PHASE[before.kind]:
            if before.kind == "observe" or step.kind == "user_message":
                cycles += 1
            else:
                backwards.append(step.step)
    return cycles, tuple(backwards)
