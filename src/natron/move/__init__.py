"""Move a running Salt fleet to natron, and back. Each step runs on Salt's master, beside natron's."""
