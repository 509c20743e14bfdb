"""Salt's runner and wheel functions. `calls` calls one, `registry` lists them, and the other modules define them."""
