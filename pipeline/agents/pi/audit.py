"""Why Pi does not see a rule."""

from pipeline.agents.pi import instructions
from pipeline.agents.unread_files import UnreadFiles

PART = UnreadFiles(instructions.PART)
