"""A job from its target to its stored returns."""
