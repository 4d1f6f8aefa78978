"""Checks rules against files and sessions: audit findings, backtests, receipts and challenges."""
