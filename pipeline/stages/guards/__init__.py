"""Rules in a form that code can check, replayed over past sessions and enforced by hooks."""
