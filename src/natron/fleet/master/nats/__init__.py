"""The broker: its server, its accounts, and a master's connections to them."""
