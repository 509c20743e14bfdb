"""`natron test`: apply a formula in a disposable machine, apply it again, and run its saltcheck tests."""
