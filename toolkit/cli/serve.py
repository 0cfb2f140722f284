"""`toolkit serve`: answer recorded requests over HTTP, or record new ones."""

import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from toolkit.cli import arguments
from toolkit.cli.output import say, tell, tell_next, warn
from toolkit.errors import BadInput, counted, listed

if TYPE_CHECKING:
    from toolkit.masking.names import SecretNames
    from toolkit.transport.loopback import Handle


@click.command()
@arguments.recording
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8765,
    metavar="N",
    help="8765 unless given; 0 takes a free one.",
)
@click.option("--record", is_flag=True, help="Pass every call to --upstream, and add it.")
@click.option("--upstream", metavar="URL", help="The base URL of the service to record.")
@click.option(
    "--ignore-field",
    "ignore_fields",
    multiple=True,
    metavar="PATH",
    help="Match without this field, such as metadata.trace. Repeatable.",
)
@click.option(
    "--ignore-pattern",
    "ignore_patterns",
    multiple=True,
    metavar="REGEX",
    help="Match without the text that this matches, such as a date. Repeatable.",
)
@click.option(
    "--secret-name",
    "secret_names",
    multiple=True,
    metavar="NAME",
    help="Also mask the values of this name, such as appid. Repeatable.",
)
@arguments.one_model
@arguments.one_run
@arguments.cassettes
def serve(
    recording: Path,
    port: int,
    record: bool,
    upstream: str | None,
    ignore_fields: tuple[str, ...],
    ignore_patterns: tuple[str, ...],
    secret_names: tuple[str, ...],
    model: str | None,
    run: int | None,
    cassettes: Path,
) -> None:
    """Answer recorded requests over HTTP on loopback.

    RECORDING is a study's recording or a .jsonl cassette. Any other request gets a 404 that says
    how the nearest recorded one differs. With --record, every call is passed on and recorded.

    \b
    Example:
      toolkit serve cassettes/demo --port 8765
      toolkit serve traffic.jsonl --record --upstream https://api.typesafe.ai
    """
    from toolkit.cassette.versions import find_recording
    from toolkit.fixtures.ignoring import Ignored
    from toolkit.fixtures.server import ReplayServer
    from toolkit.fixtures.stored import is_cassette_file, playable
    from toolkit.masking.names import SecretNames

    names = SecretNames(secret_names)
    if record != (upstream is not None):
        raise BadInput("--record and --upstream URL go together. Give both, or neither.")
    if upstream is not None:
        if model is not None or run is not None:
            raise BadInput("--model and --run choose among a study's replies. Leave them out.")
        _record(recording, port, upstream, names)
        return
    if is_cassette_file(recording) and not recording.exists():
        raise BadInput(f"{recording}: there is no such file. Make it with --record --upstream URL.")
    path = recording if is_cassette_file(recording) else find_recording(recording, cassettes)
    ignored = Ignored(ignore_fields, ignore_patterns)
    server = ReplayServer(playable(path, model, run), path, ignored, names)
    with _listening(server.handle, port) as address:
        say(address)
        tell(f"Serving {path} at {listed(server.routes, 10) or 'no path'}. Ctrl-C stops it.")
        _wait_for_interrupt()


def _record(path: Path, port: int, upstream: str, names: "SecretNames") -> None:
    from toolkit.fixtures.proxy import Proxy
    from toolkit.transport.endpoints import is_loopback

    proxy = Proxy(path, upstream, names, warn)
    if is_loopback(upstream) and proxy.upstream.url.port == port:
        raise BadInput(f"--upstream: port {port} is this proxy's own. Choose another --port.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with _listening(proxy.handle, port) as address:
            say(address)
            tell(
                f"Recording calls to {proxy.upstream.url.host} in {path}. Point your "
                "application's base URL at the address above. Ctrl-C stops it."
            )
            _wait_for_interrupt()
    except KeyboardInterrupt:
        if proxy.in_flight:
            tell(f"Waiting for {counted(proxy.in_flight, 'call')}. Ctrl-C again drops them.")
        proxy.close()
        tell(f"Added {counted(len(proxy.cassette.added), 'exchange')} to {path}.")
        tell_next("toolkit init my-study --from {}", "makes a study of these calls", path)
        raise


@contextmanager
def _listening(handle: "Handle", port: int) -> Iterator[str]:
    from toolkit.transport.loopback import handling

    with ExitStack() as stack:
        try:
            address = stack.enter_context(handling(handle, port))
        except OSError as error:
            raise BadInput(
                f"Can't listen on port {port} ({error.strerror}). Choose another --port."
            ) from None
        yield address


def _wait_for_interrupt() -> None:
    while True:
        time.sleep(3600)
