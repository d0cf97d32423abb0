"""Choosing the pairs to ask about."""
