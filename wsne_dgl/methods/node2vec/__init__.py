"""node2vec and DeepWalk."""
