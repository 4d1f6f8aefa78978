"""Reads a transcript once, a line at a time: to list its segments, or to get the steps of one."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pipeline.agents.registry import having, title_of
from pipeline.errors import ForgeError
from pipeline.extras.bundles.recording import Recorder, Segment, SegmentRead
from pipeline.stages.harvest.discover import agent_of
from pipeline.text.literal import one_line
from pipeline.text.redact import clip

_PROMPT_SHOWN = 200


@dataclass(frozen=True)
class Index:
    agent: str
    records: int
    segments: list[Segment]
    excluded: dict[str, int]
    """How many records of each kind belong to no bundle."""

    def segment_at(self, line: int) -> Segment | None:
        return next((segment for segment in reversed(self.segments) if segment.line <= line), None)


def index_transcript(path: Path) -> Index:
    recorder = record(path, 0)
    for segment in recorder.segments:
        segment.prompt = one_line(clip(segment.prompt, _PROMPT_SHOWN))
        tools: Counter[str] = Counter()
        for name, count in segment.tools.items():
            tools[clip(name, _PROMPT_SHOWN)] += count
        segment.tools, segment.nested = dict(tools), {clip(name, _PROMPT_SHOWN) for name in segment.nested}
    return Index(recorder.source.agent, recorder.line, recorder.segments, dict(recorder.excluded + recorder.skipped))


def record(path: Path, wanted: int) -> Recorder:
    """Read up to the end of segment `wanted`, keeping its steps; 0 reads it all and keeps none."""
    cure = f"Name a {' or '.join(map(title_of, having('recorder')))} transcript (.jsonl or .jsonl.zst)."
    if not path.is_file():
        raise ForgeError(f"{path} is not a file. {cure}")
    try:
        agent = agent_of(str(path))
        if agent is None or "recorder" not in agent.optional_parts:
            raise ForgeError(f"No bundle can be made from {path}. {cure}")
        recorder = agent.recorder(agent.reading.blank_source(str(path)), wanted)
        with suppress(SegmentRead):
            agent.reading.feed_all(str(path), recorder)
            recorder.close()
    except OSError as error:
        raise ForgeError(f"Cannot read {path}: {error.strerror or error}. Check the file.") from None
    if not recorder.segments:
        raise ForgeError(f"{path} holds no user turn. Name the transcript of a session, not of a subagent.")
    return recorder
