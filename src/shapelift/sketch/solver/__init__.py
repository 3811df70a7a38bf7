"""The geometric constraint solver. `__init__.pyi` is its whole interface: solve, diagnose, drag and rank.

Constraints are lowered to equations, whose equal unknowns are merged; each connected component of the rest
is solved by damped Newton steps, with continuation where a direct solve would flip something.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
