"""Degree of polymerization of insulating paper from near-infrared spectra."""
