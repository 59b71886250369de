"""Depth, colour, the pixel grid and cameras: what every method shares."""
