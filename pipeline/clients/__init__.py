"""Asks a model one question through the person's own Claude Code or Codex."""
