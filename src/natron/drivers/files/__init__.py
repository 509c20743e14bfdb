"""Paths, copies, and edits of text files."""
