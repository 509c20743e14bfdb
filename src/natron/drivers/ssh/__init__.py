"""OpenSSH's files of keys."""
