"""Rounding for readers."""

from toolkit.report.numbers import p_value, percent


def test_rounding_never_misleads():
    assert list(map(percent, (385 / 400, 0.99996, 0.00001, 1))) == [
        "96.3%",
        "99.996%",
        "0.001%",
        "100.0%",
    ]
    assert p_value(0.0502) == "0.05020"
