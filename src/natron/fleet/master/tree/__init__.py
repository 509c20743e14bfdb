"""Render pillars, and keep snapshots of the tree."""
