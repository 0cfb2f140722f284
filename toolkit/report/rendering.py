"""The Jinja environment. Whatever a study, an item or a model wrote stays text."""

import re

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from toolkit.errors import counted, listed
from toolkit.report.cells import cell_text, filled, in_words, varying
from toolkit.report.numbers import percent, points, span, unsigned_points

# Beyond HTML's own, these mean something to Markdown, Jinja, Liquid or a math plugin.
_ENTITIES = {ord(char): f"&#{ord(char)};" for char in "&<>\"'`*_{}[]\\$#|~^!\n"}
_ENTITIES |= {code: "\ufffd" for code in range(32) if code not in (9, 10)}


def escape(value: object) -> Markup:
    """Escape text for HTML, Markdown and template languages alike."""
    return value if isinstance(value, Markup) else Markup(str(value).translate(_ENTITIES))


TEMPLATES = Environment(
    loader=PackageLoader("toolkit.report"),
    autoescape=True,
    finalize=escape,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.filters |= {"counted": counted, "listed": listed, "thousands": "{:,}".format}
TEMPLATES.filters |= {"in_words": in_words}
TEMPLATES.globals |= {"cell_text": cell_text, "filled": filled, "varying": varying}


_PLAIN_TEXT = Environment(
    loader=TEMPLATES.loader,
    autoescape=False,  # A page escapes the whole sentence.
    undefined=StrictUndefined,
    trim_blocks=True,
    auto_reload=False,
)
_PLAIN_TEXT.globals |= {"cell": cell_text, "counted": counted, "span": span}
_PLAIN_TEXT.globals |= {"percent": percent, "points": points, "unsigned_points": unsigned_points}


def sentence(kind: str, row: object, **facts: object) -> str:
    """Return the words of a finding."""
    macro = getattr(_PLAIN_TEXT.get_template("findings.jinja").module, kind)
    return re.sub("[ \n]+", " ", macro(row, **facts)).strip()


def html(template: str, **context: object) -> Markup:
    """Render a part of a page on one line, so that Markdown takes it as a whole."""
    lines = TEMPLATES.get_template(template).render(context).split("\n")
    return Markup("".join(line.lstrip(" ") for line in lines))
