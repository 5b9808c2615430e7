"""Queues, packets, rounds and adjudication."""
