"""These are complete vision tasks, and the choices of `vsoc acquire --app`.

Each programs the chip that it is given.
"""

from vsoc.apps.base import App, Result
from vsoc.apps.corners import Corners
from vsoc.apps.hdr import Hdr
from vsoc.apps.laser_line import LaserLine
from vsoc.apps.motion import Motion
from vsoc.apps.presence import Presence
from vsoc.apps.sobel import Sobel

__all__ = ["App", "Corners", "Hdr", "LaserLine", "Motion", "Presence", "Result", "Sobel"]
