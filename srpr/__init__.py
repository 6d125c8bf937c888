"""The companion to *Sparse Relational Reasoning with Object-Centric Representations* (Spies et al., 2022).

Names load when first used, so that the command line and the data generators start without JAX.
`__init__.pyi` lists them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
