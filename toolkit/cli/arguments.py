"""Arguments and options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from toolkit.replayer.replayed import Replayed

PATH = click.Path(path_type=Path)
FRACTION = click.FloatRange(0, 1, min_open=True, max_open=True)
FRACTION.name = "share, such as 0.01 for 1%"  # Click says that bad input "is not a valid" one.

recording = click.argument("recording", type=PATH)
cassettes = click.option(
    "--cassettes", type=PATH, default="cassettes", metavar="DIR", help="Where recordings live."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one line of JSON.")
one_model = click.option("--model", metavar="NAME", help="Only this model.")
one_run = click.option("--run", type=int, metavar="N", help="Only this run.")


def replayed(recording_path: Path, cassettes: Path, *, every_figure: bool = False) -> "Replayed":
    """Open a recording. Only `every_figure` recomputes and checks all its stored figures."""
    from toolkit.cassette.versions import find_recording
    from toolkit.replayer.replayed import open_recording, replay_recording, without_cycle_collection

    path = find_recording(recording_path, cassettes)
    if every_figure:
        return replay_recording(path)
    click.get_current_context().with_resource(without_cycle_collection())
    return open_recording(path)
