"""All that knows a program or one of the system's files. States and functions are thin calls on it."""
