"""Git repositories and their configuration."""

PARTS = {"latest": "latest", "checkouts": "cloned detached present", "settings": "config_set config_unset"}
