"""`export --format archive`: one zip file that holds a recording and what a reader needs."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import yaml

from toolkit.cassette.archive import zipped
from toolkit.cassette.blobs import blobs_named_in
from toolkit.cassette.lines import read_file
from toolkit.cassette.versions import is_version
from toolkit.errors import BadInput, excerpt
from toolkit.interchange.study_file import study_file
from toolkit.masking.masks import spellings
from toolkit.masking.names import is_key_like
from toolkit.masking.study_keys import stored_keys
from toolkit.replayer.replayed import Replayed
from toolkit.study.schema import Study
from toolkit.textfile import read_text
from toolkit.transport.endpoints import service_secrets

CITATION = "CITATION.cff"
UNNAMED_AUTHORS = [{"name": "The authors of this study"}]
_CITATION_KEYS_KEPT = ("authors", "contact", "license", "repository-code", "preferred-citation")
_HOW_TO_CHECK = """\
## Check it

Install toolkit {release} or later, with Python 3.11 or later. It is on no package index, so ask the
authors for the URL of its git repository if their paper does not give it. Then give toolkit this
zip file, or the folder that you unzipped it into:

    pip install 'decision-replay @ git+URL'
    toolkit replay ARCHIVE.zip --expect {digest}

That recomputes every figure from the stored answers, and exits with 0 if all are the same. It needs
no key and no network, and runs nothing that is in the archive. It can't prove what a provider sent.

If the authors posted a hash of the design beforehand, give that to `--expect` too. This design's is

    {design}

To read the results as a site:

    toolkit init review
    cp ARCHIVE.zip review/cassettes/
    cd review
    mkdocs serve

## What is here

| Path | Holds |
|---|---|
| `{version}/` | The recording: every item, every answer and the scores |
| `study.toml` | The study file, written out from the recording |
| `CREDITS.md` | Who made the data, and its licences |
| `CITATION.cff` | How to cite this study |

The digest covers only the recording. To record the study again, you also need any task file or
Python module that `study.toml` names.
"""


def archive_bytes(
    replayed: Replayed, project_citation: dict[str, Any], environments: list[dict[str, str]]
) -> bytes:
    """Return the archive of a finished recording. It is refused if it would hold a key."""
    replayed.require_complete()
    path, study = replayed.folder.path, replayed.folder.manifest.study
    version = path.name if is_version(path) else "v1"
    candidates = [value for environment in environments for value in service_secrets(environment)]
    candidates += [
        environment.get(model.key_env or "", "")
        for environment in environments
        for model in study.models
    ]
    keys = (*stored_keys(study), *filter(is_key_like, candidates))
    secrets = {spelled.encode() for key in keys for spelled in spellings(key)}
    pages = {
        "README.md": _readme(replayed, version),
        CITATION: _citation(replayed, version, project_citation),
        "CREDITS.md": _credits(study),
        "study.toml": study_file(study),
    }

    def without_secrets(name: str, data: bytes) -> tuple[str, bytes]:
        if any(secret in data for secret in secrets):
            raise BadInput(
                f"{path}: {name} would publish a key, so no archive is written. Take the key out "
                "of the study or its items, and record again."
            )
        return name, data

    files = chain(
        ((name, text.encode()) for name, text in pages.items()),
        ((f"{version}/{name}", data) for name, data in _sealed_files(replayed)),
    )
    return zipped(without_secrets(name, data) for name, data in files)


def _sealed_files(replayed: Replayed) -> Iterator[tuple[str, bytes]]:
    """Yield the files that the seal covers, and nothing else that is in the folder."""
    folder, blobs = replayed.folder, set()
    for name in folder.manifest.seal.files if folder.manifest.seal else ():
        yield name, (data := read_file(folder.path / name))
        blobs |= blobs_named_in(data) if name.endswith(".jsonl") else set()
    yield from folder.blobs.files(blobs)


def read_citation(path: Path) -> dict[str, Any]:
    """Return what a project's own CITATION.cff says of its authors and its licence."""
    if not path.exists():
        return {}
    try:
        # Dates and numbers stay as they were typed.
        citation = dict(yaml.load(read_text(path, max_mb=1), yaml.BaseLoader) or {})
    except (yaml.YAMLError, TypeError, ValueError, RecursionError) as error:
        problem = excerpt(" ".join(str(error).split()), 200)
        raise BadInput(f"{path}: this is no YAML table ({problem}). Mend it.") from None
    return {key: citation[key] for key in _CITATION_KEYS_KEPT if citation.get(key)}


def _readme(replayed: Replayed, version: str) -> str:
    manifest = replayed.folder.manifest
    check = _HOW_TO_CHECK.format(
        release=replayed.scored_by,
        digest=replayed.digest,
        design=manifest.design.sha256,
        version=version,
    )
    parts = [f"# {manifest.study.title}", manifest.study.description]
    if manifest.is_import:
        parts.append("These outcomes were imported, so no exchanges stand behind them.")
    return "\n\n".join([*filter(None, parts), check])


def _citation(replayed: Replayed, version: str, project_citation: dict[str, Any]) -> str:
    study = replayed.folder.study
    last = max(filter(None, (row.last_started for row in replayed.tables.spend)), default="")
    digest = {"type": "other", "value": replayed.digest, "description": "The recording's digest"}
    keys = {
        "cff-version": "1.2.0",
        "message": "If you use this study, please cite it with its digest.",
        "type": "dataset",
        "title": study.title,
        "abstract": study.description,
        "authors": UNNAMED_AUTHORS,
        "version": version,
        "date-released": last[:10],
        "identifiers": [digest],
    }
    filled = {key: value for key, value in (keys | project_citation).items() if value}
    return yaml.safe_dump(filled, sort_keys=False, allow_unicode=True, width=100)


def _credits(study: Study) -> str:
    unknown = "The study gives no credit or licence. Ask its authors before you reuse these items."
    generated = "Generated by toolkit."
    sections = (
        f"## {task.name}\n\n{task.credit or (generated if task.generator else unknown)}"
        for task in study.tasks
    )
    replies = "## Replies\n\nThe terms of each model's provider may limit what you do with them.\n"
    return "\n\n".join(["# Credits and licences", *sections, replies])
