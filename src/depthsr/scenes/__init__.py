"""Generated RGB-D scenes, which everything that we ship is trained on."""

from depthsr.scenes.rendering import Scene, generate_scene

__all__ = ["Scene", "generate_scene"]
