"""Stands in for `claude` or `codex` on the test's PATH."""

import json
import sys
from pathlib import Path

_PROGRAM = """
import json, os, pathlib, sys, time
prompt, args = sys.stdin.buffer.read().decode(), sys.argv[1:]
call = {"args": args, "prompt": prompt, "cwd": os.getcwd(), "files": os.listdir()}
pathlib.Path(LOG, f"{time.time_ns()}-{os.getpid()}.json").write_text(json.dumps(call))
exec(BODY)
if "-o" in args:
    pathlib.Path(args[args.index("-o") + 1]).write_text(json.dumps(answer))
else:
    print(json.dumps({"is_error": False, "structured_output": answer}))
"""


class FakeClient:
    """`body` is Python that sets `answer`, and may look at `prompt`."""

    def __init__(self, name, body, folder=None):
        self.log = Path.home() / f"{name}-calls"
        self.log.mkdir(exist_ok=True)
        program = (folder or Path.home() / "bin") / name
        program.parent.mkdir(parents=True, exist_ok=True)
        program.write_text(f"#!{sys.executable}\nLOG, BODY = {str(self.log)!r}, {body!r}\n{_PROGRAM}")
        program.chmod(0o755)

    @property
    def calls(self):
        return [json.loads(path.read_text()) for path in sorted(self.log.iterdir())]
