"""Training the networks that diagnose faults from dissolved gases."""
