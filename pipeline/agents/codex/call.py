"""One question to Codex."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

from pipeline.agents.codex import CODEX
from pipeline.agents.parts import Ask
from pipeline.clients.answers import Request, error_line, failure, parse_reply
from pipeline.errors import ForgeError

# Apps and plugins bring MCP servers of their own.
_FEATURES_OFF = ("hooks", "apps", "plugins", "shell_tool", "multi_agent", "goals", "view_image", "sleep_tool")
_SETTINGS = ("agents.enabled=false", "project_doc_max_bytes=0", 'web_search="disabled"', "notify=[]")
_SYSTEM_FOLDER = Path("/etc/codex")
_UNKNOWN_FEATURE = re.compile(r"Unknown feature flag: (\w+)")
_TOKENS_USED = re.compile(r"^tokens used:?\s+(\d.{0,15})$", re.MULTILINE)
_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")


def _ask(request: Request) -> dict[str, Any]:
    schema_file, answer_file = request.scratch / "schema.json", request.scratch / "answer.json"
    schema_file.write_text(json.dumps(request.schema), encoding="utf-8")
    flags = ["exec", "--ephemeral", "--skip-git-repo-check", "-s", "read-only", *request.model_flags]
    flags += [word for setting in (*_SETTINGS, *_servers_off()) for word in ("-c", setting)]
    features = list(_FEATURES_OFF)
    while True:
        disabled = [word for feature in features for word in ("--disable", feature)]
        done = request.run([*flags, *disabled, "--output-schema", str(schema_file), "-o", str(answer_file), "-"])
        if counts := _TOKENS_USED.findall(done.errors.replace(request.prompt.strip(), "")):
            request.exchange.tokens = int(re.sub(r"\D", "", counts[-1]))
        if not done.code:
            break
        cause = error_line(done, request.prompt)
        # A version that lacks one of the features stops before it sends anything.
        unknown = _UNKNOWN_FEATURE.search(cause)
        if not unknown or unknown[1] not in features:
            raise failure("codex", cause)
        features.remove(unknown[1])
    text = answer_file.read_text(encoding="utf-8", errors="replace") if answer_file.exists() else done.output
    return parse_reply("codex", text, request.exchange)


def _servers_off() -> list[str]:
    """Codex has no switch for all MCP servers, so each is turned off by its name."""
    names = _server_names()
    settings = [f"mcp_servers.{name}.enabled=false" for name in names if _BARE_KEY.fullmatch(name)]
    # `-c` splits its key at every dot, quoted or not, so other names go in its value.
    others = [f"{json.dumps(n, ensure_ascii=False)}={{enabled=false}}" for n in names if not _BARE_KEY.fullmatch(n)]
    return [f"mcp_servers={{{','.join(others)}}}", *settings] if others else settings


def _server_names() -> list[str]:
    names: set[str] = set()
    for folder in (_SYSTEM_FOLDER, CODEX.home()):
        for path in (folder / "config.toml", folder / "managed_config.toml"):
            try:
                servers = tomllib.loads(path.read_text(encoding="utf-8-sig")).get("mcp_servers")
            except FileNotFoundError:
                continue
            except ValueError as error:
                cause = f"{path} cannot be read ({error}), so its MCP servers cannot be turned off"
                raise ForgeError(f"{cause}. Nothing was sent; correct the file and try again.") from None
            names.update(servers if isinstance(servers, dict) else ())
    return sorted(names)


PART: Ask = _ask
