"""Every key of the app. The key bar, the help, the palette and `docs/keys.md` all follow from these lists.

A binding's id is also its action, and the name under which `config.yaml` remaps it in every place that has it.
"""

from functools import partial

from textual.binding import Binding
from textual.keys import _character_to_key, format_key


def _key(keys: str, name: str, label: str, tooltip: str, *, show: bool = True) -> Binding:
    # Priority bindings run one after another as keys arrive, so a key typed ahead meets what the last one left.
    return Binding(keys, name, label, show=show, tooltip=tooltip, id=name, priority=True)


_hidden = partial(_key, show=False)
EVERYWHERE = [
    _hidden("1", "staging", "Staging", "Go to the lessons that await a verdict"),
    _hidden("2", "tree", "Tree", "Go to the exploration tree"),
    _hidden("3", "entries", "Entries", "Go to the lessons that are confirmed as rules"),
    _hidden("4", "conflicts", "Conflicts", "Go to the open conflicts"),
    _hidden("5", "proposals", "Proposals", "Go to the pending diffs"),
    _hidden("6", "rules", "Rules", "Go to the written rules, least kept first"),
    _hidden("A", "audit", "Audit", "Go to the Rules pane's findings; token costs and receipts are its next views"),
    _hidden("tab", "next_pane", "Next pane", "Go to the next pane"),
    _hidden("shift+tab", "previous_pane", "Previous pane", "Go to the previous pane"),
    _hidden("z", "undo", "Undo", "Take back the latest verdict, even one from an earlier launch"),
    _hidden("S", "triage", "Triage stale", "Go through the stale lessons one at a time"),
    _hidden("N", "note", "Note", "Write down a rule, an insight or an idea"),
    _hidden("F", "find", "Search", "Search everything that you typed to your agents"),
    _hidden("M", "summary", "Summary", "Show the accepted rules and their reasons, for a commit or pull request"),
    _hidden("D", "distill", "Distill", "Have a model find and word lessons; it shows the size and asks first"),
    _hidden("R", "harvest", "Read transcripts", "Read new transcripts now"),
    _hidden("w", "watch", "Watch", "Start or stop following running agents"),
    _hidden("P", "projects", "Projects", "List your projects and switch to another"),
    _hidden("T", "theme", "Light or dark", "Switch between the light and the dark theme"),
    _hidden("ctrl+p,colon", "palette", "Commands", "Search the commands and themes"),
    _hidden("question_mark", "help", "Help", "List the keys"),
    _hidden("q,ctrl+c", "quit", "Quit", "Leave, and print a summary of the review"),
]
LISTS = [
    _hidden("j,down", "down", "Down", "Move down; in a full page, scroll"),
    _hidden("k,up", "up", "Up", "Move up; in a full page, scroll"),
    _hidden("pagedown", "page_down", "Page down", "Move down a page"),
    _hidden("pageup", "page_up", "Page up", "Move up a page"),
    _hidden("g,home", "first", "First", "Go to the top"),
    _hidden("G,end", "last", "Last", "Go to the bottom"),
    _hidden("J,ctrl+d", "detail_down", "Scroll detail down", "Scroll the detail down"),
    _hidden("K,ctrl+u", "detail_up", "Scroll detail up", "Scroll the detail up"),
    _key("enter", "expand", "Expand", "Show the detail as a full page, with all its evidence"),
    _key("escape,backspace", "back", "Back", "Leave the page, marks or filter, or return from a link"),
    _key("v,right_square_bracket", "next_view", "View", "Show the next view of this pane"),
    _hidden("V,left_square_bracket", "previous_view", "Previous view", "Show the previous view of this pane"),
    _key("slash", "filter", "Filter", "Narrow the list by fuzzy search"),
    _key("o", "follow", "Links", "Follow a link to a node, lesson, rule, conflict or diff"),
]
_PAGE = _hidden("E", "evidence_page", "Evidence page", "Open the conversations behind it as an HTML page")
_LESSON = _key("plus", "make_lesson", "Make lesson", "Make a lesson with this as its evidence")
STAGING = [
    _key("y", "accept", "Accept", "Accept the lesson and see its diff; adopt an idea"),
    _key("n", "reject", "Reject", "Reject the lesson, or all marked ones"),
    _key("e", "edit", "Edit", "Reword the rule"),
    _key("s", "snooze", "Snooze", "Hide the lesson, or all marked ones, for two weeks"),
    _key("r", "keep", "Restore", "Put a stale, snoozed or rejected lesson back in staging"),
    _key("space", "mark", "Mark", "Mark or unmark the lesson"),
    _key("m", "merge", "Merge", "Merge the marked lessons, keeping the wording of the first one marked"),
    _hidden("f", "unsure", "Less certain", "Unfold or fold the lessons that a model was less certain of"),
    _hidden("d", "drop_quote", "Drop a quote", "Take a wrong quote out of the lesson"),
    _PAGE,
]
STALE = [
    _key("y", "accept", "Accept", "Accept the lesson; its diff waits in Proposals"),
    _key("n", "reject", "Reject", "Reject the lesson"),
    _key("r", "keep", "Keep", "Leave it in staging, no longer stale"),
    _key("s", "snooze", "Snooze", "Hide it for two weeks"),
    _key("e", "edit", "Edit", "Reword the rule"),
]
TREE = [
    _key("space", "fold", "Fold", "Fold or unfold the branch"),
    _LESSON,
    _hidden("l,right", "unfold", "Unfold", "Unfold the branch, or step into it"),
    _hidden("h,left", "fold_up", "Fold up", "Fold the branch, or step out of it"),
    _hidden("f", "fold_all", "Fold all", "Fold or unfold everything"),
    _key("s", "session", "Session", "Show one session only"),
    _hidden("b", "bundle", "Bundle", "Export the node's turn as a bundle, after seeing its six gates"),
]
ENTRIES = [
    _key("y", "accept", "Accept", "Accept the rule and see its diff"),
    _key("n", "reject", "Reject", "Reject the rule and its diffs"),
    _key("e", "edit", "Edit", "Edit the wording, and say when the rule does not hold"),
    _key("s", "status", "Status", "Set the status"),
    _key("c", "challenge", "Challenge", "Search later sessions for evidence against the rules"),
    _key("C", "council", "Council", "Have a model attack the rule; it shows the size and asks first"),
    _PAGE,
]
CONFLICTS = [
    _key("y", "accept", "Accept new", "Accept the new rule, and see the diff that retires the old"),
    _key("n", "reject", "Reject new", "Reject the new rule and keep the old"),
    _key("e", "edit", "Scope both", "Reword both rules to say when each holds"),
    _key("d", "dismiss", "Dismiss", "They do not contradict each other"),
]
PROPOSALS = [
    _key("y", "accept", "Accept (write)", "Accept the diff on screen, which writes it to its file"),
    _key("n", "reject", "Reject", "Reject this diff; its lesson stays"),
    _key("e", "edit", "Edit", "Edit the rule, the draft or the banned command"),
    _key("t", "target", "Target", "Choose another file, or scope the rule to paths"),
    _key("h", "heading", "Heading", "Choose the heading that the rule goes under"),
    _key("l", "lines", "Lines", "Edit the added lines as Markdown"),
]
SEARCH = [_LESSON]
SIMILAR = [
    _key("y", "accept", "Accept", "Add the turn to the new lesson's evidence"),
    _key("n", "reject", "Reject", "Leave the turn out"),
]
RULES = [
    _key(
        "y", "accept", "Accept (enforce)", "Enforce the rule, after seeing what that would stop; see a finding's diff"
    ),
    _key("n", "reject", "Reject (turn off)", "Stop enforcing the rule; reject a finding's diff"),
    _key("e", "edit", "Edit guard", "Give the rule a guard, or edit the one that it has"),
    _hidden("d", "dismiss", "Remove guard", "Remove a guard that does not fit; the rule stays"),
]
OFFER = [
    _hidden("W", "preview", "What is sent", "Read the packet; after a call, what the checks found"),
    _hidden("exclamation_mark", "always", "Always", "Allow a daily call for this project; it asks first"),
    _hidden("L", "later", "Later", "Put the offer away until the next launch"),
    _hidden("X", "never", "Never", "Stop offering it for this project"),
]
"""They work while the banner names them."""
FORMS = [
    _key("enter,ctrl+s", "save", "Save", "Save the text"),
    _key("ctrl+o", "editor", "$EDITOR", "Edit the field in $VISUAL or $EDITOR"),
    _key("escape", "cancel", "Cancel", "Close without saving"),
]
GROUPS = {
    "Everywhere": EVERYWHERE,
    "Lists": LISTS,
    "Staging": STAGING,
    "Stale triage": STALE,
    "Tree": TREE,
    "Entries": ENTRIES,
    "Conflicts": CONFLICTS,
    "Proposals": PROPOSALS,
    "Rules": RULES,
    "Search": SEARCH,
    "Similar turns": SIMILAR,
    "The offer of a model pass": OFFER,
    "Editing": FORMS,
}
DEFAULTS = {binding.action: binding.key for group in GROUPS.values() for binding in group}
_GIVING_WAY = {"rules", "find", "summary", "projects", "unsure", "make_lesson", "heading", "lines"}
_GIVING_WAY |= {binding.action for binding in OFFER}
_NAMES = {"enter": "enter", "backspace": "bksp", "pagedown": "pgdn", "pageup": "pgup"}


def key_names(name: str, remapped: dict[str, str]) -> list[str]:
    """The keys of a binding, as a person would write them."""
    return [_NAMES.get(key) or format_key(key) for key in _keys(name, remapped)]


def remap_fault(remapped: dict[str, str]) -> str:
    """Why these keys cannot be used, if they cannot."""
    for name in remapped:
        if name not in DEFAULTS:
            return f"`{name}` is not one of {', '.join(DEFAULTS)}"
        if not all(_keys(name, remapped)):
            return f"`{name}` needs a key, or several with commas between them"
    for title, group in GROUPS.items():
        taken: dict[str, str] = {}
        for binding in group if group in (FORMS, OFFER) else EVERYWHERE + LISTS + group:
            if gives_way(binding.action, remapped):
                continue
            for key in _keys(binding.action, remapped):
                if (other := taken.setdefault(key, binding.action)) != binding.action:
                    return f"`{format_key(key)}` would be both `{other}` and `{binding.action}` in {title}"
    return ""


def gives_way(name: str, remapped: dict[str, str]) -> bool:
    """Whether a binding is off because its key was given to another. Settings older than the binding then work."""
    if name not in _GIVING_WAY or name in remapped:
        return False
    return any(DEFAULTS[name] in _keys(other, remapped) for other in remapped)


def _keys(name: str, remapped: dict[str, str]) -> list[str]:
    keys = [key.strip() for key in remapped.get(name, DEFAULTS[name]).split(",")]
    return [_character_to_key(key) if len(key) == 1 else key for key in keys]
