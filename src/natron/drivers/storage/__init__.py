"""Block devices, and what is built on them."""
