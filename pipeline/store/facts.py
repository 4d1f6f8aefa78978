"""What the knowledge base remembers apart from its records."""

from msgspec import Struct


class Facts(Struct, kw_only=True, omit_defaults=True):
    """A change sets them on `change.state.facts`."""

    digested: str = ""
    """Names everything that the last run depended on."""
    token: str = ""
    """Ties the caches of the last run to this journal."""
    matured: str = ""
    """The version, project files and instructions that the last run compared every lesson with."""
    read: str = ""
    """The reader version against which the lessons' quotes were last checked."""
    opened: bool = False
    """Begins the journal of a knowledge base that so far has only files."""
