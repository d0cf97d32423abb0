"""Pair probabilities, and the chance that a judgement is wrong."""
