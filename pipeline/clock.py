"""The only source of the current time. Timestamps are UTC ISO 8601 strings, which sort as text."""

from datetime import UTC, date, datetime, timedelta


def now() -> datetime:
    return datetime.now(UTC)


def stamp(moment: datetime | None = None) -> str:
    return (moment or now()).astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def day(offset: int = 0) -> str:
    """Today's date, or the date `offset` days from now."""
    return (now() + timedelta(days=offset)).date().isoformat()


def days_since(timestamp: str) -> int:
    """Whole days since a timestamp or date; 0 when it is missing or malformed."""
    try:
        return (now().date() - date.fromisoformat(timestamp[:10])).days
    except ValueError:
        return 0


def ago(timestamp: str) -> str:
    """In words. Empty without a timestamp."""
    days = days_since(timestamp)
    if days < 2:
        return timestamp and ("yesterday" if days == 1 else "today")
    return f"{days} days ago" if days < 60 else f"{days // 30} months ago"
