from pipeline.agents.parts import Instructions
from pipeline.instructions.loading import existing
from tests.quill import Quill


class Files(Instructions):
    def loaded(self, project):
        return existing([self.global_target(), project.root / "QUILL.md", project.root / "AGENTS.md"])

    def would_load(self, project, path):
        return path == project.root / "AGENTS.md"

    def target(self, project):
        return project.root / "QUILL.md"

    def global_target(self):
        return Quill().home() / "QUILL.md"


PART = Files()
