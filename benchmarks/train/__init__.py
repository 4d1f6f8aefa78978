"""Trains the offline miner's model."""
