"""Alignment of frames to each other."""
