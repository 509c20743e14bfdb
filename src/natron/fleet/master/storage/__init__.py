"""What masters keep in the broker's store, and how one of them is elected for a task."""
