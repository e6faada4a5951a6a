"""What an emulated unit looks at, and how its optics turn that into counts."""
