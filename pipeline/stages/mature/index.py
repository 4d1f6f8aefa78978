"""The session index and the pipeline log."""

from collections import Counter

from pipeline import clock
from pipeline.stages.harvest.history import History
from pipeline.stages.mature.conflicts import open_conflicts
from pipeline.store.change import Change
from pipeline.store.records import Run, Session, derive
from pipeline.text.literal import one_line

_RUNS_KEPT = 200
_NOTES_KEPT = 40


def index_sessions(change: Change, history: History, copies: set[str]) -> None:
    """`copies` are sessions that have proved to hold nothing of their own."""
    state = change.state
    for key in copies & state.sessions.keys():
        if not state.sessions[key].pinned:
            change.drop(state.sessions[key])
    for session_id, transcripts in history.sessions.items():
        source = transcripts[0].source
        turns = [turn for transcript in transcripts for turn in transcript.turns]
        opening = next((turn.text for turn in turns if " " in turn.text), "")
        session = derive(
            state.sessions.get(session_id) or Session(id=session_id),
            agent=source.agent,
            date=source.started[:10],
            cwd=source.cwd,
            turn_count=len(turns),
            file_size_kb=sum(transcript.size for transcript in transcripts) // 1024,
            summary=one_line(opening[:400], 100),
            events_extracted=sum(len(transcript.events) for transcript in transcripts),
        )
        change.put(session)


def credit_sessions(change: Change) -> None:
    """Count what each session has contributed."""
    state = change.state
    lessons = (o for o in state.observations.values() if not o.merged_into)
    staged = Counter([session for o in lessons for session in {c.session for c in o.evidence}])
    promoted = Counter(session for entry in state.entries.values() for session in entry.sessions)
    standing = [*open_conflicts(state), *(conflict for conflict in state.conflicts.values() if conflict.resolution)]
    sides = [state.observations.get(conflict.new.observation) for conflict in standing]
    flagged = Counter(observation.session_id for observation in sides if observation)
    for key, session in list(state.sessions.items()):
        held, made, clashes = counts = staged.get(key, 0), promoted.get(key, 0), flagged.get(key, 0)
        if counts != (session.observations_staged, session.crystallizations, session.contradictions_flagged):
            change.put(derive(session, observations_staged=held, crystallizations=made, contradictions_flagged=clashes))


def log_run(change: Change, sessions: list[str], notes: list[str]) -> None:
    last = next(reversed(change.state.runs.values()), None)
    if not notes and (not sessions or (last and last.sessions_processed == tuple(sessions))):
        return  # watch mode runs for every few lines
    if len(notes) > _NOTES_KEPT:
        notes = [*notes[:_NOTES_KEPT], f"And {len(notes) - _NOTES_KEPT} more."]
    run_id = f"{clock.stamp()}#{change.state.seq + 1}"
    change.put(Run(id=run_id, sessions_processed=tuple(sessions), notes=tuple(notes)))
    for old in list(change.state.runs.values())[:-_RUNS_KEPT]:
        change.drop(old)
