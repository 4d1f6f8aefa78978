"""Why Gemini CLI does not see a rule."""

from pipeline.agents.gemini import instructions
from pipeline.agents.unread_files import UnreadFiles

PART = UnreadFiles(instructions.PART)
