"""Following running agents and outside edits."""
