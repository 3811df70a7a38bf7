from . import face as face
from . import mesh as mesh
from . import sketch as sketch
from .core.errors import ShapeliftError as ShapeliftError
from .core.mesh import Mesh as Mesh
from .core.progress import reporting as reporting
from .core.surface import SurfacePoints as SurfacePoints
