"""Makes a bundle from a segment of a transcript, or from a node of the exploration tree."""

import re
import unicodedata
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import NAMESPACE_URL, uuid5

from msgspec import structs

from pipeline.agents.registry import AGENTS
from pipeline.errors import ForgeError
from pipeline.extras.bundles.capabilities import capabilities_of
from pipeline.extras.bundles.index import index_transcript, record
from pipeline.extras.bundles.model import (
    DEFAULT_PROFILE,
    Bundle,
    BundleOrigin,
    Manifest,
    Profile,
    Trace,
    content_hash,
    state_hash,
)
from pipeline.extras.bundles.profiles import apply_profile, clean_text
from pipeline.stages.harvest.discover import was_rewritten
from pipeline.text.literal import one_line, plural
from pipeline.text.redact import redact_evident, removed_values, without_known, without_values
from pipeline.text.secret_values import is_distinctive

if TYPE_CHECKING:
    from pipeline.store.base import KnowledgeBase
    from pipeline.store.records import Node

_NAMESPACE = uuid5(NAMESPACE_URL, "insight-forge:bundle")
_NAME, _DESCRIPTION, _SLUG = 80, 400, 60


def create_bundle(transcript: Path, segment: int, profile: Profile = DEFAULT_PROFILE) -> Bundle:
    """The same segment, profile and known secrets give the same bundle. Hashes are taken after redaction."""
    recorder = record(transcript, max(segment, 0))
    if not 1 <= segment <= len(recorder.segments):
        count = plural(len(recorder.segments), "segment")
        raise ForgeError(f"{transcript} has {count}, counted from 1. `insight-forge bundle list` shows them.")
    with removed_values() as values:
        # Another turn may show that a value in this one is a secret.
        AGENTS[recorder.source.agent].reading.read_new(str(transcript), None)
    elsewhere = list(filter(is_distinctive, values))
    try:
        steps = apply_profile(recorder.steps(), profile, lambda text: without_values(without_known(text), elsewhere))
    except RecursionError:
        raise ForgeError(
            f"A tool call in {transcript} is nested too deeply to redact. Choose another segment."
        ) from None
    steps = [
        structs.replace(step, state_hash=state_hash(steps[step.answers - 1].tool_call, step)) if step.answers else step
        for step in steps
    ]
    uses = [(step.permission, used) for step in steps if step.tool_call for used in capabilities_of(step.tool_call)]
    session = redact_evident(recorder.source.session)
    trace_id, skill_id = (str(uuid5(_NAMESPACE, f"{part}:{session}:{segment}")) for part in ("trace", "skill"))
    name, description = (clean_text(one_line(steps[0].text, limit), profile) for limit in (_NAME, _DESCRIPTION))
    bundle = Bundle(
        format=1,
        content_hash="",
        profile=profile,
        manifest=Manifest(
            skill_id=skill_id,
            derived_from_trace_id=trace_id,
            name=name,
            slug=slug_of(name),
            description=description,
            capabilities_required=tuple(sorted({used for _, used in uses})),
        ),
        origin=BundleOrigin(agent=recorder.source.agent, session=clean_text(session, profile), segment=segment),
        grants=tuple(sorted({used for permission, used in uses if permission == "allowed"})),
        trace=Trace(id=trace_id, step_count=len(steps), steps=tuple(steps)),
    )
    return structs.replace(bundle, content_hash=content_hash(bundle))


def bundle_of_node(base: "KnowledgeBase", node: "Node", profile: Profile = DEFAULT_PROFILE) -> Bundle:
    """The bundle of the turn in which a tree node happened. It needs the transcript; the ledger keeps no output."""
    if not node.file:
        raise ForgeError(f"{node.id} does not come from a transcript. Choose another node.")
    read = [
        p for p in base.ledger.progress().values() if (p.source.session, p.source.name) == (node.session_id, node.file)
    ]
    intact = next((Path(progress.path) for progress in read if not was_rewritten(progress)), None)
    if intact is None:
        raise ForgeError(f"The transcript of {node.id}, {node.file}, is gone or was rewritten. Choose a newer node.")
    segment = index_transcript(intact).segment_at(node.line)
    if segment is None:
        raise ForgeError(f"{node.id} comes before the first user turn in {node.file}. Choose another node.")
    return create_bundle(intact, segment.number, profile)


def slug_of(name: str) -> str:
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall(r"[a-z0-9]+", plain))[:_SLUG].strip("-") or "bundle"
