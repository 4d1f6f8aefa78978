"""The YAML and Markdown files that people read and edit."""
