"""Edge-guided upsampling (Zhou, Wang, Lu and Zhang, 2018). The algorithm reads from `pipeline.py`."""

from depthsr.edge_guided.settings import EdgeGuided, Training

__all__ = ["EdgeGuided", "Training"]
