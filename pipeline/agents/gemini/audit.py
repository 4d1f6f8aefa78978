"""Why Gemini CLI does not see a rule."""

from pipeline.agents.gemini import instructions
from pipeline.agents.parts import Audit
from pipeline.agents.unread_files import UnreadFiles

PART: Audit = UnreadFiles(instructions.PART)
