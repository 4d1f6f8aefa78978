"""What changes outside the product: the date, and whether an agent is running it."""

from datetime import timedelta

from pipeline import clock


def pass_days(monkeypatch, days):
    moment = clock.now() + timedelta(days=days)
    monkeypatch.setattr(clock, "now", lambda: moment)


def leave_agent(monkeypatch):
    for variable in ("CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID"):
        monkeypatch.delenv(variable, raising=False)
