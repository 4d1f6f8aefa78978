"""CLAUDE.md, AGENTS.md and their relatives, as the agents load them."""
