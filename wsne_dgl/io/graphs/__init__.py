"""Graphs in and out: files, folders, stores and the types of other libraries."""
