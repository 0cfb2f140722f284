"""What a project's MkDocs configuration says about its report."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from mkdocs.config import config_options
from mkdocs.config.base import Config
from mkdocs.exceptions import ConfigurationError
from mkdocs.utils.yaml import get_yaml_loader, yaml_load

from toolkit.errors import BadInput, excerpt, suggest

CONFIG_NAMES = ("mkdocs.yml", "mkdocs.yaml")


class PluginConfig(Config):  # type: ignore[no-untyped-call]
    cassettes = config_options.Type(str, default="cassettes")
    private = config_options.Type(bool, default=False)
    plots = config_options.Choice(("latest", "all"), default="latest")


class Project(NamedTuple):
    cassettes: Path
    notes: Path
    private_by: str | None
    """The flag or the file that asks for private pages."""


def unknown_option(options: Mapping[str, object]) -> str | None:
    """Return a message about the first unknown option, if any.

    MkDocs only warns of one, and a misspelt `private` would publish what it was to hide.
    """
    known = ("cassettes", "private", "plots")
    unknown = (name for name in options if name not in (*known, "enabled"))
    return next((f"unknown option {name!r}. {suggest(str(name), known)}" for name in unknown), None)


def read_project(cassettes: Path | None, *, private: bool) -> Project:
    """Read the MkDocs configuration of the working folder, and any above the cassettes."""
    local = next(_config_files(Path()), None)
    if cassettes is None:
        cassettes = Path(_plugin_options(local).cassettes if local else "cassettes")
    above = [path for folder in cassettes.resolve().parents for path in _config_files(folder)]
    asking = [str(p) for p in (*_config_files(Path()), *above) if _plugin_options(p).private]
    notes = cassettes.resolve().parent / "docs" / "notes"
    if nearest := next(iter(above), local):
        notes = nearest.parent / str(_load(nearest).get("docs_dir") or "docs") / "notes"
    return Project(cassettes, notes, "--private" if private else next(iter(asking), None))


def _config_files(folder: Path) -> Iterator[Path]:
    return (path for name in CONFIG_NAMES if (path := folder / name).is_file())


def _load(path: Path) -> dict[str, Any]:
    """Read YAML with INHERIT and !ENV as MkDocs does, but run nothing that other tags name."""
    loader = get_yaml_loader(yaml.SafeLoader)  # type: ignore[no-untyped-call, unused-ignore]
    loader.add_multi_constructor("", lambda *_: None)
    try:
        with path.open("rb") as file:
            return dict(yaml_load(file, loader))
    except (ConfigurationError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise BadInput(f"{path}: can't read it ({excerpt(str(error), 300)}). Mend it.") from None


def _plugin_options(path: Path) -> PluginConfig:
    config = _load(path)
    plugins = config.get("plugins") or []
    entries = plugins if isinstance(plugins, list) else [plugins]
    options = PluginConfig()
    for table in (config, *(entry for entry in entries if isinstance(entry, dict))):
        if "private" in table:
            raise BadInput(f"{path}: private belongs under the plugin toolkit. Indent it there.")
        if table is not config and (written := table.get("toolkit")) is not None:
            problem = (
                unknown_option(written) if isinstance(written, dict) else "write private: true."
            )
            if problem:
                raise BadInput(f"{path}, plugin toolkit: {problem}")
            options.load_dict(written)
    others = (value for entry in entries if isinstance(entry, dict) for value in entry.values())
    if not options.get("private") and any(isinstance(o, dict) and o.get("private") for o in others):
        raise BadInput(f"{path}: private stands under another plugin. Put it under toolkit.")
    for name, error in options.validate()[0]:
        raise BadInput(f"{path}, plugin toolkit, {name}: {error}. Correct the value.")
    return options
