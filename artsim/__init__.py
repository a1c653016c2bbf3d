"""A forensic workbench for paintings.

The public names are listed in `__init__.pyi`. Each is imported on first use, so `import artsim`
loads no model library.
"""

import lazy_loader

from artsim.runtime.hub_environment import configure_hub_environment

__version__ = "0.1.0"

configure_hub_environment()

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
