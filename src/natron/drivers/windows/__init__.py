"""The parts of Windows that states manage."""
