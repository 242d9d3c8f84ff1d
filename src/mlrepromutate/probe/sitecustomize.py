# Python imports this at start-up, since its folder leads PYTHONPATH. It must parse in any Python.
import os
import sys

_folder = os.path.dirname(os.path.abspath(__file__))
_probe = __import__("_mlrepromutate_probe.start").start if sys.hexversion >= 0x03080000 else None
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _folder]
if _probe:
    _probe.start(_folder)

# The user's own sitecustomize, which this one hides, still runs.
_this = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError as error:
    if getattr(error, "name", "sitecustomize") != "sitecustomize":
        raise
finally:
    sys.modules.setdefault("sitecustomize", _this)
