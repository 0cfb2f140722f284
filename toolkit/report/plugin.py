"""The MkDocs plugin: it adds each recording's pages to the site, in memory."""

import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.livereload import LiveReloadServer
from mkdocs.plugins import BasePlugin
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

from toolkit.cassette.versions import study_folders, versions
from toolkit.errors import ToolkitError
from toolkit.report.built import ASSETS, is_block
from toolkit.report.cache import PageCache, paths_on_disk
from toolkit.report.project import PluginConfig, unknown_option
from toolkit.report.rendering import escape
from toolkit.report.settings import Settings
from toolkit.report.site import (
    STUDIES,
    StudySite,
    shared_files,
    study_site,
    warnings_of,
    with_study_list,
)

CACHE = ".cache/toolkit"


class ToolkitPlugin(BasePlugin[PluginConfig]):  # type: ignore[no-untyped-call]
    def __init__(self) -> None:
        self._serving = False
        self._built: dict[Path, tuple[object, StudySite]] = {}
        self._blocks: list[str] = []
        self._wants_a_draft = False
        self._unfinished: dict[Path, Callable[[], tuple[object, StudySite]]] = {}
        self._drawing = threading.Lock()  # matplotlib's settings are global

    def on_startup(self, *, command: str, dirty: bool) -> None:
        """Note the command. Having this method keeps the plugin alive between rebuilds."""
        self._serving = command == "serve"
        self._wants_a_draft = self._serving and _reloads_pages()

    def on_config(self, config: MkDocsConfig) -> None:
        if problem := unknown_option(self.config):
            raise PluginError(f"toolkit: {problem}")
        config.extra_javascript.append(f"{ASSETS}/search.js")

    def on_serve(self, server: LiveReloadServer, /, *, config: MkDocsConfig, builder: Any) -> None:
        self._cassettes(config).mkdir(parents=True, exist_ok=True)
        server.watch(str(self._cassettes(config)))
        if self._unfinished:
            self._signal = TemporaryDirectory()
            server.watch(self._signal.name)
            threading.Thread(target=self._draw_the_rest, args=[server], daemon=True).start()

    def _draw_the_rest(self, server: LiveReloadServer) -> None:
        """Draw the plots that the drafts left out, then touch a watched file to reload."""
        with self._drawing, suppress(Exception):  # The rebuild meets that error, and shows it.
            for folder, build in self._unfinished.items():
                self._built[folder] = build()
        while not server.serve_thread.is_alive():  # Until then, nothing is watching the file.
            time.sleep(0.05)
        Path(self._signal.name, "drawn").touch()

    def on_files(self, files: Files, /, *, config: MkDocsConfig) -> Files:
        with _as_plugin_errors():
            folders = study_folders(self._cassettes(config))
        options = self.config
        settings = Settings(
            options.private, not self._serving, options.plots, options.cassettes, config.repo_url
        )
        cache = PageCache(
            Path(config.config_file_path or ".").parent / CACHE, private=options.private
        )
        builds = {
            folder: partial(self._build, folder, _pop_notes(folder, files), settings, cache)
            for folder in folders
        }
        with self._drawing:
            self._built = {folder: build() for folder, build in builds.items()}
            self._unfinished = {
                f: builds[f] for f, (_, site) in self._built.items() if site.is_draft
            }
            self._wants_a_draft = False
        if not self._serving:  # Its studies may have come from memory, and so look unused.
            cache.prune()
        sites = [site for _, site in self._built.values()]
        for text in warnings_of(sites):  # Not through the log, where --strict would fail on it.
            print(f"Warning: toolkit: {text}", file=sys.stderr)
        project_pages = [file.src_uri for file in files.documentation_pages()]
        config.nav = [*(config.nav or project_pages), {"Studies": _navigation(sites)}]

        self._blocks = []
        generated: dict[str, str | bytes] = {**shared_files(sites)}
        for site in sites:
            generated.update(site.files())
            for path, page in site.pages.items():
                generated[path] = page.markdown(map(self._placeholder_for, page.parts))
        for path, content in generated.items():
            file = File.generated(config, path, content=content)
            file.use_directory_urls = False  # The pages' own links end in .html.
            files.append(file)
        return files

    def on_page_markdown(
        self, markdown: str, /, *, page: Page, config: MkDocsConfig, files: Files
    ) -> str:
        """Name a study's pages after it in the site's search, and leave out its older versions."""
        path = page.file.src_uri
        site = next((site for _, site in self._built.values() if path in site.pages), None)
        if site and not path.startswith(f"{site.latest}/"):
            page.meta["search"] = {"exclude": True}
        elif site:
            heading, _, rest = markdown.partition("\n")
            if heading == f"# {site.pages[path].title}":
                return f"{heading}<span hidden>: {escape(site.title)}</span>\n{rest}"
        return markdown

    def on_post_page(self, output: str, /, *, page: Page, config: MkDocsConfig) -> str:
        sites = [site for _, site in self._built.values()]
        output = with_study_list(output, sites, "../" * page.url.count("/"))
        return re.sub(r"<!--toolkit:(\d+)-->", lambda mark: self._blocks[int(mark[1])], output)

    def _cassettes(self, config: MkDocsConfig) -> Path:
        return Path(config.config_file_path or ".").parent / self.config.cassettes

    def _build(
        self, folder: Path, notes: str, settings: Settings, cache: PageCache
    ) -> tuple[object, StudySite]:
        """Return a study's pages and what they were built from, reused if that is unchanged."""
        paths = [p for version in versions(folder) for p in paths_on_disk(version) if p.is_file()]
        stamps = [(path, path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
        state = (settings, notes, stamps)
        built_from, site = self._built.get(folder, (None, None))
        if site and built_from == state and not site.is_draft:
            return state, site
        with _as_plugin_errors():
            return state, study_site(folder, notes, settings, cache, draft=self._wants_a_draft)

    def _placeholder_for(self, part: str) -> str:
        """Replace finished HTML with a comment, since Markdown and the search are slow over it."""
        if not is_block(part):
            return part
        self._blocks.append(str(part))
        return f"<!--toolkit:{len(self._blocks) - 1}-->"


@contextmanager
def _as_plugin_errors() -> Iterator[None]:
    """Raise our errors as the kind that MkDocs prints with no traceback."""
    try:
        yield
    except ToolkitError as error:
        raise PluginError(str(error)) from None


def _reloads_pages() -> bool:
    """Return whether `mkdocs serve` will rebuild, which it does not tell its plugins."""
    command = click.get_current_context(silent=True)
    return bool(command and command.params.get("livereload"))


def _pop_notes(folder: Path, files: Files) -> str:
    """Return the author's notes on a study, and remove their file from the site."""
    if file := files.get_file_from_path(f"notes/{folder.name}.md"):
        files.remove(file)
        return file.content_string
    return ""


def _navigation(sites: list[StudySite]) -> list[Any]:
    entries: list[Any] = [{"All studies": f"{STUDIES}/index.md"}]
    for site in sites:
        latest = {
            path: page for path, page in site.pages.items() if path.startswith(f"{site.latest}/")
        }
        entries.append(
            {str(escape(site.title)): [{page.title: path} for path, page in latest.items()]}
        )
    return entries
