"""SubdivNet's layers and networks (Hu et al. 2022), as ordinary PyTorch modules.

`__init__.pyi` lists the public API; each name is imported on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
