"""Spectrometers: the Ocean Insight driver, and a NIRQuest emulated at the USB level."""
