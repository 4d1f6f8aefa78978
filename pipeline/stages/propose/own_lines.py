"""Puts the person's own Markdown in place of the line that a new rule would get."""

from pipeline.errors import ForgeError
from pipeline.instructions.markdown import outline
from pipeline.stages.propose.editor import Editor
from pipeline.stages.propose.splices import lines_of
from pipeline.store.journal import Splice
from pipeline.text.relation import relate


def rule_line(insertion: Splice) -> str:
    """It comes last, after any new heading."""
    return insertion.inserted.rstrip().splitlines()[-1]


def write_own_lines(editor: Editor, markdown: str) -> str:
    """Follows the editor's one insertion. Returns the first rule of the lines, which stands for them."""
    [(edit, insertion)] = editor.steps.values()
    shape = outline(markdown)
    if shape.unclosed is not None:
        raise ForgeError("These lines open a code fence or a comment and never close it. Close it.")
    if not shape.statements:
        raise ForgeError("These lines hold no rule. Write a list item or a paragraph.")
    rule = shape.statements[0].text
    if any(relate(said.meaning, rule) == "same" for said in outline("".join(lines_of(edit.before))).statements):
        raise ForgeError(f"{edit.path.name} already says this. Reject the diff, or edit its lines.")
    editor.write(str(edit.path), rule_line(insertion), markdown)
    return rule
