"""What runs inside the agents: hooks, the briefing and the skill."""
