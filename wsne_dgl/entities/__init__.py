"""Many small clusters: candidate pairs, their similarities, a pair model, and linkage under the judgements."""
