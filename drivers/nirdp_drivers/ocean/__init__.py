"""Ocean spectrometers through python-seabreeze: from the USB bus to checked frames."""
