"""How a site is built."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    private: bool = False
    """Leave out item texts, requests and replies."""
    downloads: bool = True
    """Also draw each plot as SVG and PDF files."""
    plots: str = "latest"
    """Which versions get every plot: `all`, or the `latest`."""
    cassettes: str = "cassettes"
    """The folder of recordings, from the top of the project."""
    repository: str | None = None
