"""The preferences, keychains and extended attributes of macOS."""
