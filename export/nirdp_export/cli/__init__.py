"""The training commands, which `nirdp` loads only when one is called."""
