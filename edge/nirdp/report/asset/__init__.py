"""The report on one transformer: `build.asset_report` gathers it, and `formats` writes it."""
