"""The templates of a new project's files."""

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

_TEMPLATES = Environment(
    loader=PackageLoader("toolkit.starter"),
    autoescape=select_autoescape(),
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)


def render(template: str, **context: object) -> bytes:
    return _TEMPLATES.get_template(template).render(context).encode()
