"""The `nirdp` command: one module per command, and the only code that prints or exits."""
