"""The retry rule, which recording, resuming and replay all share."""

from toolkit.protocols.reading import Reading
from toolkit.study.schema import Record

_RETRIED_FAULTS = {
    "429-and-5xx": {"throttled", "server"},
    "transient": {"throttled", "server", "transport"},
    "any-error": {"throttled", "server", "transport", "rejected", "denied"},
}


def is_final(reading: Reading, attempt: int, record: Record) -> bool:
    """Return whether this attempt, counted from 1, gives the outcome. If not, it is retried."""
    status = reading.status
    # Asking again for one bad answer would throw away the good ones beside it.
    if status in ("valid", "too_long") or attempt > record.retries or reading.is_usable:
        return True
    if status == "provider_error":
        return reading.fault not in _RETRIED_FAULTS[record.retry_on]
    return not record.retry_invalid
