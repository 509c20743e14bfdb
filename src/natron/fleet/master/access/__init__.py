"""The master's side of roles: it checks and records each request of a user, whichever way it has come in."""
