"""The app's own two themes. Textual's built-in ones work too."""

from textual.theme import Theme

DARK = Theme(
    name="forge-dark",
    primary="#f0924a",
    secondary="#6fa8dc",
    accent="#5fc4b8",
    success="#6cc070",
    warning="#e2b93d",
    error="#ec6a6a",
    foreground="#e2e0dc",
    background="#16171b",
    surface="#1e2026",
    panel="#282b33",
    variables={"text-primary": "#f5a566", "text-secondary": "#86b8e6", "text-accent": "#7fd3c8"},
)
LIGHT = Theme(
    name="forge-light",
    primary="#b9520f",
    secondary="#2a63a0",
    accent="#0f7a70",
    success="#2a8636",
    warning="#9a6c00",
    error="#c43535",
    foreground="#17181c",
    background="#fbfaf7",
    surface="#f0eee8",
    panel="#e4e1d9",
    dark=False,
    variables={"text-primary": "#a8480a", "text-secondary": "#255a94", "text-warning": "#855d00"},
)
