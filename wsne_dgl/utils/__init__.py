"""Plumbing that knows nothing of graphs: chunks, seeds, threads, progress, files and small linear algebra."""
