"""From labelled tables to a run."""
