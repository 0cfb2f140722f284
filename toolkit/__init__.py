"""Record a study of decision models, replay it exactly, and publish the results.

The names in `__all__` are the public API. The subpackages are internal, and may change.
"""

import importlib as _importlib

# Python binds a subpackage to its name on its first import. Let that happen now, so that it
# can't later replace the function of the same name.
_importlib.import_module("toolkit.record")
_importlib.import_module("toolkit.replay")

from toolkit.api import Recording, record, register_vcr, replay, use_cassette  # noqa: E402
from toolkit.errors import BadInput, CassetteMiss, CheckFailed, ToolkitError, Unfinished  # noqa: E402
from toolkit.version import VERSION as __version__  # noqa: E402

__all__ = [
    "BadInput",
    "CassetteMiss",
    "CheckFailed",
    "Recording",
    "ToolkitError",
    "Unfinished",
    "__version__",
    "record",
    "register_vcr",
    "replay",
    "use_cassette",
]
