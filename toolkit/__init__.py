"""Record a study of decision models, replay it exactly, and publish the results.

The names in `__all__` are the public API. The subpackages are internal, and may change.
"""

from toolkit.api import (
    Drift,
    Recommendation,
    Recording,
    diff,
    recommend,
    record,
    register_vcr,
    replay,
    use_cassette,
)
from toolkit.errors import BadInput, CassetteMiss, CheckFailed, ToolkitError, Unfinished
from toolkit.version import VERSION as __version__

__all__ = [
    "BadInput",
    "CassetteMiss",
    "CheckFailed",
    "Drift",
    "Recommendation",
    "Recording",
    "ToolkitError",
    "Unfinished",
    "__version__",
    "diff",
    "recommend",
    "record",
    "register_vcr",
    "replay",
    "use_cassette",
]
