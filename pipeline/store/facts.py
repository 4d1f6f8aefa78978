"""What the knowledge base remembers apart from its records."""

from collections.abc import Iterator

from msgspec import Struct


class Facts(Struct, kw_only=True, omit_defaults=True, dict=True):
    """A change sets them on `change.state.facts`."""

    digested: str = ""
    """Names everything that the last run depended on."""
    token: str = ""
    """Ties the caches of the last run to this journal."""
    matured: str = ""
    """The version, day and instructions for which every lesson was last gone over."""
    read: str = ""
    """The reader version against which the lessons' quotes were last checked."""
    reviewed: int = 0
    opened: bool = False
    """Begins the journal of a knowledge base that so far has only files."""

    def get(self, name: str, default: str = "") -> str:
        if name.startswith("distilled:"):
            return str(self.__dict__["distilled"].get(name[10:], ""))
        return str(getattr(self, name, default))

    def __setitem__(self, name: str, value: str) -> None:
        if name.startswith("distilled:"):
            self.__dict__["distilled"][name[10:]] = int(value or 0)
        else:
            setattr(self, name, value)

    def __iter__(self) -> Iterator[str]:
        return (f"distilled:{name}" for name in self.__dict__["distilled"])

    def update(self, values: dict[str, str]) -> None:
        for name, value in values.items():
            self[name] = value
