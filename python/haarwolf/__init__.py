"""Small, fast vision models that train on a CPU: detectors, classifiers and inspectors."""

import lazy_loader

from haarwolf._core import __version__ as __version__

# The names are listed in __init__.pyi. Each loads on first use, so detecting never imports scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
