from .layers import Scene as Scene
from .layers import generate_scene as generate_scene
from .rooms import generate_room as generate_room
from .rooms import hand_held as hand_held
from .viewpoints import Viewpoint as Viewpoint
