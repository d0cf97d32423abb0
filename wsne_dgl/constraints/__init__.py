"""Judgements about pairs: what they imply, how they conflict, and the edges that they stand for."""
