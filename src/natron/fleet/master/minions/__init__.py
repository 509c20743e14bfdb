"""Admit minions, exchange messages with them, and know who is connected."""
