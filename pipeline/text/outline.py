"""Shortens a long command without losing anything that it runs."""

import re

ELIDED = "…"
_LONGEST_TEXT = 120
_DATA = re.compile(
    r"""(?=[<'"\\#]|^)(?:"""  # the look-ahead spares most places the alternatives
    r"""(?P<head><(?<!<<)<-?[ \t]*\\?['"]?(?P<end>[A-Za-z_]\w*+)['"]?[^\n]{0,2000}\n)"""
    r"""(?:[^\n]*+\n)*?(?:[ \t]*(?P=end)(?=[ \t\r]*$|\))|[^\n]*\Z)"""
    r"""|(?P<single>(?<=\$)'(?>(?:[^'\\]++|\\.)*)'|'[^']*+')|\\.|"\$\(cat\s*(?=<<)|^[ \t]*\)"|(?<!\S)#[^\n]*"""
    r"""|(?P<double>"(?>(?:[^"\\]++|\\.)*)"))""",
    re.DOTALL | re.MULTILINE,
)
_GIVEN_TO_A_SHELL = re.compile(r"(?:\b(?:ba|z|da)?sh(?: +-\w+)*|\beval|-Command)\s*\Z")


def outline(script: str) -> str:
    """Here-documents and long quoted texts, such as commit messages, give way to `ELIDED`."""

    def shortened(found: re.Match[str]) -> str:
        text = found[0]
        if len(text) <= _LONGEST_TEXT or _GIVEN_TO_A_SHELL.search(script, max(0, found.start() - 30), found.start()):
            return text
        if found["head"]:
            return f"{found['head']}{ELIDED}\n{found['end']}"
        if found["single"] or (found["double"] and "$(" not in text):
            return f"{text[0]}{ELIDED}{text[0]}"
        return text

    return _DATA.sub(shortened, script)
