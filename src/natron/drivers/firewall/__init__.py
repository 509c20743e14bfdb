"""Packet filters."""
