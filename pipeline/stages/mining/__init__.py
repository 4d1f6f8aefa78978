"""Finds candidate lessons in the ledger, without a model."""
