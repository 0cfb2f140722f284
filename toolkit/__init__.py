"""Record a study of decision models, replay it exactly, and publish the results.

The names in `__all__` are the public API. The subpackages are internal, and may change.
"""

from toolkit.api import Recording, record, register_vcr, replay, use_cassette
from toolkit.errors import BadInput, CassetteMiss, CheckFailed, ToolkitError, Unfinished
from toolkit.version import VERSION as __version__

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
