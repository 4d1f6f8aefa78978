"""`note` and `ideas`: observations that a person or an agent records on purpose."""
