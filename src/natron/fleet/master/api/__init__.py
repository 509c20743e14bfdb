"""What a master keeps for the HTTP API and the dashboard."""
