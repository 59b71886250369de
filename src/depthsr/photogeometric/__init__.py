"""Photogeometric super-resolution (Ghesu, Köhler, Haase and Hornegger, GCPR 2014)."""

from depthsr.photogeometric.settings import Photogeometric

__all__ = ["Photogeometric"]
