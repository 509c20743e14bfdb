"""Rollouts: plan everywhere, apply to a canary, check it, widen in waves, and stop or undo at a failure."""
