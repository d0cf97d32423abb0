"""Constrained graph clustering, pair prediction and node embeddings at scale."""

import lazy_loader

__version__ = "0.2.0"

# The public names are listed once, in __init__.pyi, which editors and type checkers read too. They resolve on first
# use, so that `wsne --help` and `wsne predict` never wait for torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
