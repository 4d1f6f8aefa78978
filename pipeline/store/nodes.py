"""The tree's nodes. They are most of the state and seldom needed, so each session's stay packed until read."""

from binascii import a2b_base64, b2a_base64
from collections.abc import Iterator, MutableMapping
from typing import Any

import msgspec

from pipeline.store.records import Node

RECURRING = "recurring:"
"""Opens the key of a node that sums up several sessions. Such nodes are grouped under this name."""
_DECODER = msgspec.json.Decoder(list[Node])


class _Group(msgspec.Struct):
    """Either form is made from the other when it is first needed."""

    packed: str = ""
    nodes: dict[str, Node] | None = None

    def unpacked(self) -> dict[str, Node]:
        if self.nodes is None:
            import zstandard

            self.nodes = {node.id: node for node in _DECODER.decode(zstandard.decompress(a2b_base64(self.packed)))}
        return self.nodes


class Nodes(MutableMapping[str, Node]):
    def __init__(self) -> None:
        self.group_of: dict[str, str] = {}
        """Each node's session, or `RECURRING`."""
        self._groups: dict[str, _Group] = {}
        self._unshared: dict[str, dict[str, Node]] = {}
        """The groups that no copy of this table has too, and that may thus be changed in place."""

    def group(self, name: str) -> list[Node]:
        return list(self._groups[name].unpacked().values()) if name in self._groups else []

    def __getitem__(self, key: str) -> Node:
        return self._groups[self.group_of[key]].unpacked()[key]

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self.group_of else default

    def __contains__(self, key: object) -> bool:
        return key in self.group_of

    def __iter__(self) -> Iterator[str]:
        return iter(self.group_of)

    def __len__(self) -> int:
        return len(self.group_of)

    def __repr__(self) -> str:
        return repr(dict(self))

    def __setitem__(self, key: str, node: Node) -> None:
        name = RECURRING if node.key.startswith(RECURRING) else node.session_id
        if self.group_of.get(key, name) != name:
            del self._changing(self.group_of[key])[key]
        self._changing(name)[key], self.group_of[key] = node, name

    def __delitem__(self, key: str) -> None:
        del self._changing(self.group_of.pop(key))[key]

    def _changing(self, name: str) -> dict[str, Node]:
        if name not in self._unshared:
            self._unshared[name] = dict(self._groups[name].unpacked()) if name in self._groups else {}
            self._groups[name] = _Group(nodes=self._unshared[name])
        return self._unshared[name]

    def copy(self) -> "Nodes":
        other, self._unshared = Nodes(), {}
        other.group_of, other._groups = self.group_of.copy(), self._groups.copy()
        return other

    def to_cache(self) -> object:
        import zstandard

        compress, self._unshared = zstandard.ZstdCompressor(1).compress, {}
        for group in self._groups.values():
            if not group.packed:
                encoded = msgspec.json.encode(list(group.unpacked().values()))
                group.packed = b2a_base64(compress(encoded), newline=False).decode()
        numbers = {name: number for number, name in enumerate(self._groups)}
        packed = {name: group.packed for name, group in self._groups.items()}
        return packed, list(self.group_of), list(map(numbers.__getitem__, self.group_of.values()))

    @classmethod
    def from_cache(cls, stored: tuple[dict[str, str], list[str], list[int]]) -> "Nodes":
        (packed, ids, numbers), table = stored, cls()
        table._groups = dict(zip(packed, map(_Group, packed.values()), strict=True))
        table.group_of = dict(zip(ids, map(list(packed).__getitem__, numbers), strict=True))
        return table
