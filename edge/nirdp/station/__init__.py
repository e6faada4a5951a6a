"""The work at the spectrometer, step by step, for the command line and the daemon alike."""
