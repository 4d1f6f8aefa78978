import json
from pathlib import Path

from pipeline.agents.protocol import file_of, session_of
from pipeline.agents.snapshots import Snapshots
from pipeline.stages.harvest.reader import Carry, Reader
from tests.quill import Quill, query


class QuillReader(Reader):
    def __init__(self, source, carry):
        super().__init__(source)
        self.carry = Carry()

    def feed(self, line):
        row = json.loads(line)
        self.source.cwd, self.source.session = row["folder"], row["session"]
        self.time, self.started = row["time"], self.started or row["time"]
        if "typed" in row:
            self.said(row["id"], row["typed"])
        else:
            status = {None: "unknown", 0: "ok"}.get(row["exit"], "failed")
            self.settle(self.call(row["id"], row["ran"], row["folder"]), status, "")


class Sessions(Snapshots):
    def records(self, key):
        if key == file_of(key):
            return (json.dumps(row).encode() for row in json.loads(Path(key).read_bytes())["quill"])
        rows = query(file_of(key), "SELECT data FROM rows WHERE session = ? ORDER BY id", session_of(key))
        return (data.encode() for (data,) in rows)


PART = Sessions(Quill(), QuillReader)
