"""Tells a rule about one person's machine from one that holds for the whole team."""

import re

from pipeline.text.lazy import regex

# Accounts that containers and CI give to everyone.
_SHARED_ACCOUNTS = "runner|node|vscode|app|appuser|codespace|circleci|linuxbrew|Shared|Public"
_HOME = (
    rf"(?:/mnt/[a-z]|/cygdrive/[a-z]|/[a-z]|/var|/usr|/export)?/(?:Users|home)/(?!(?:{_SHARED_ACCOUNTS})(?![\w.-]))\w"
)
# The look-aheads spare most places the alternatives.
_PATH = regex(
    r"(?=[/~\\$%1]|\w:)(?:"
    rf"(?:(?<![\w./])|(?<=file://))(?:{_HOME}|~\w*[/\\]|[A-Za-z]:(?:\\|/(?!/))|\\\\wsl|/mnt/[a-z]/|/Volumes/"
    r"|/run/(?:media|user)/|/opt/homebrew/|(?:/private)?/var/folders/|/nix/store/\w)"
    r"|\$\{?HOME\}?/|%USERPROFILE%|\$env:USERPROFILE|\b192\.168\.\d+\.\d+\b(?!/))"
)
_WORDS = regex(
    r"\b(?=[mt])(?:(?:my|this) (?:(?:own|local|work|home|dev|windows|linux) )?(?:machine|laptop|mac(?:book)?|pc"
    r"|computer|workstation|wsl)|my (?:local )?(?:setup|shell|box|desktop)|ma machine|mon (?:mac|pc|ordi\w*|poste)"
    r"|meinem (?:rechner|mac|laptop)|(?:mi|minha) máquina)\b|我的(?:电脑|机器)|私の(?:マシン|PC|Mac)",
    re.IGNORECASE,
)
# As command lessons word them. A missing program with a remedy, such as `uv run`, is the project's matter.
_SET_UP = regex(r"^`[^`]+` is (?:not on the PATH\.$|read-only in zsh)|(?:^Zsh|; zsh) (?:aborts|fails) ")


def is_machine_specific(rule: str) -> bool:
    return bool(_PATH.search(rule) or _WORDS.search(rule) or _SET_UP.search(rule))
