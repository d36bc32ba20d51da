"""TrackEval's metric classes, imported without the rest of scipy.optimize.

TrackEval takes one compiled function from that package, whose import is a third of a short run. So while TrackEval
loads, the package is there with that function alone. Whoever imports it afterwards gets all of it, as usual.
"""

import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec

_PACKAGE = "scipy.optimize"

if _PACKAGE not in sys.modules and (_spec := find_spec(_PACKAGE)):
    sys.modules[_PACKAGE] = _bare = module_from_spec(_spec)
    try:
        vars(_bare)["linear_sum_assignment"] = import_module(f"{_PACKAGE}._lsap").linear_sum_assignment
        import_module("trackeval")
    finally:
        del sys.modules[_PACKAGE]

from trackeval.metrics import CLEAR, HOTA, Identity  # noqa: E402

__all__ = ["CLEAR", "HOTA", "Identity"]
