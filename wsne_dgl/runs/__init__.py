"""A fitted model: its answers, its summary, its folder, and applying it to another graph."""
