"""Why OpenCode does not see a rule."""

from pipeline.agents.opencode import instructions
from pipeline.agents.unread_files import UnreadFiles

PART = UnreadFiles(instructions.PART)
