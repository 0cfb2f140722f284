"""Masking the texts of one request or reply by known values, by shapes and by names."""

import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from toolkit.masking.assignments import marked_spans, named_spans
from toolkit.masking.fields import BodyText
from toolkit.masking.masks import (
    LONG_CHARS,
    MASK,
    is_distinct,
    masks_possibly_in,
    replace_known,
    tagged,
)
from toolkit.masking.names import NameKind, SecretNames
from toolkit.masking.shapes import shaped_spans

_SCHEME = re.compile(r"(?:Bearer|Basic|Token) (?=\S+$)")
_SEPARATOR = re.compile("[:=> ]")


@dataclass
class TextMasker:
    """Finds and masks the secrets in the texts of one request or reply.

    A credential gets the bare mask, and whatever may be data gets a tagged one.
    """

    names: SecretNames
    known: dict[str, str] = field(default_factory=dict)
    """The mask of each value that is a secret wherever it stands."""
    keep_sentences: bool = True
    """Whether to keep a field of several words, as in {"password": "is too short"}."""
    prompts: Container[str] = ()
    """The texts that a model reads. Its answer may depend on them, so none is a credential."""
    request: str | None = None
    """For a reply, its request as it is stored."""
    found: dict[str, str] = field(default_factory=dict)
    """The mask of each secret that a name or a shape gave away."""

    def mask(self, texts: Sequence[BodyText], *, by_name: bool = True) -> list[str]:
        """Return each text's value, masked."""
        values = []
        if self.request is not None and (held := self._known_in([text.value for text in texts])):
            # First, so that a reply which repeats a secret gets the request's mask for it.
            texts = [replace(text, value=replace_known(text.value, held)) for text in texts]
        for index, text in enumerate(texts):
            name = self._effective_name(texts, index) if by_name else ""
            whole = self._mask_whole_value(name, text.value) if name else None
            values.append(whole or self._mask_within(text, by_name=by_name))
        for value, mask in self.found.items():
            if is_distinct(value):
                self.known.setdefault(value, mask)
        held = self._known_in(values)
        return [replace_known(value, held) for value in values] if held else values

    def _known_in(self, values: list[str]) -> Mapping[str, str]:
        return masks_possibly_in("\0".join(values), self.known)

    def _effective_name(self, texts: Sequence[BodyText], index: int) -> str:
        """Return the name that a text stands under, which a neighbouring field may give."""
        name = texts[index].name or ""
        if not name:  # ["x-api-key", ...] may be a name and its value, or just two names.
            is_long = index and len(texts[index].value) >= LONG_CHARS
            before = texts[index - 1].value[-40:] if is_long else ""
            return "token" if self.names.kind(before) is NameKind.LISTED else ""
        if name.lower() not in ("value", "pass"):
            return name
        neighbours = (*reversed(texts[max(0, index - 2) : index]), *texts[index + 1 : index + 3])
        if name == "pass":  # It is a password beside a user's name, and otherwise a verdict.
            return (
                "password"
                if any(neighbour.name in ("user", "username") for neighbour in neighbours)
                else name
            )
        labels = (
            neighbour.value
            for neighbour in neighbours
            if (neighbour.name or "").lower() in ("name", "key")
        )
        return next(labels, name)  # as in {"name": "API_KEY", "value": ...}

    def _mask_whole_value(self, name: str, text: str) -> str | None:
        """Return the mask of a field whose whole value is a secret, or else None."""
        if (kind := self.names.kind(name)) is NameKind.OTHER:
            return None
        scheme = match[0] if (match := _SCHEME.match(text)) else ""
        value = text.removeprefix(scheme)
        is_secret = self.names.is_secret("password" if scheme else name, value)
        if not is_secret or (self.keep_sentences and " " in value):
            return None
        is_sure = kind is NameKind.LISTED or scheme or (0, len(value)) in shaped_spans(value)
        return scheme + self._mask_for(
            value, is_credential=bool(is_sure) and text not in self.prompts
        )

    def _mask_within(self, text: BodyText, *, by_name: bool) -> str:
        """Return the text with each secret inside it masked."""
        value = text.value
        if len(value) < LONG_CHARS and not _SEPARATOR.search(value):  # Most texts end here.
            return value
        named = set(named_spans(value, self.names)) if by_name else set()
        spans = {*named, *shaped_spans(value), *(marked_spans(value) if by_name else ())}
        pieces, done = [], 0
        for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
            if end > done:
                # In a body such as XML, a named value is a field and no part of a prompt.
                secret = value[max(start, done) : end]
                is_field = text.name is None and (start, end) in named and "\n" not in secret
                pieces += [value[done:start], self._mask_for(secret, is_credential=is_field)]
                done = end
        return "".join([*pieces, value[done:]])

    def _mask_for(self, value: str, *, is_credential: bool) -> str:
        """Choose a secret's mask, and remember it in `found`."""
        if self.request is None:
            mask = MASK if is_credential else self.known.get(value) or tagged(value)
        elif is_distinct(value) and value in self.request:
            return value  # The request is stored with it, so it is no secret.
        else:  # A tag keeps apart the later requests that hold two such values.
            mask = tagged(value) if len(value) >= LONG_CHARS else MASK
        self.found.setdefault(value, mask)
        return mask


def mask_across_events(
    texts: Sequence[BodyText], values: Sequence[str], known: Mapping[str, str]
) -> list[str]:
    """Mask the known values that a stream spells out a few characters at a time."""
    indexes: dict[str, list[int]] = {}
    for index, text in enumerate(texts):
        if text.name:
            indexes.setdefault(text.name, []).append(index)
    masked = list(values)
    for group in indexes.values():
        pieces = [values[index] for index in group]
        for value, mask in masks_possibly_in("".join(pieces), known).items():
            pieces = _replace_in_pieces(pieces, value, mask)
        for index, piece in zip(group, pieces):
            masked[index] = piece
    return masked


def _replace_in_pieces(pieces: list[str], value: str, mask: str) -> list[str]:
    """Replace a value in the joined pieces. Its mask goes into the piece where it began."""
    joined = "".join(pieces)
    if value not in joined:
        return pieces
    chars = list(joined)
    for match in re.finditer(re.escape(value), joined):
        chars[match.start() : match.end()] = [mask, *[""] * (len(value) - 1)]
    replaced, start = [], 0
    for piece in pieces:
        replaced.append("".join(chars[start : start + len(piece)]))
        start += len(piece)
    return replaced
