"""The graph, its node ids, and the preprocessing of its features."""
