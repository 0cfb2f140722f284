"""A model whose answers are already in the task file, so that nothing is sent."""

from typing import NoReturn

from msgspec import structs

from toolkit.errors import BadInput
from toolkit.protocols.api import Api
from toolkit.study.schema import Model


def resolve_column(model: Model, where: str) -> Model:
    """Check the keys of a `column` model, and drop those that only shape a request.

    They are dropped and not refused, since `[defaults]` may set them for the other models.
    """
    if not model.answers:
        raise BadInput(f'{where}: name the column that holds its answers, as in answers = "judge".')
    if model.price and (model.price.input or model.price.output):
        raise BadInput(
            f"{where}: a column counts no tokens. Give it the USD for each item, as in "
            'price = { request = 0.002 }, or a column of them, as in cost = "usd".'
        )
    if model.probability_of and not model.probability:
        raise BadInput(f"{where}: probability_of describes the column in probability. Add that.")
    kept_keys = ("name", "service", "model", "title", "group", "skip", "price", *API.keys)
    return Model(**{key: value for key, value in structs.asdict(model).items() if key in kept_keys})


def _never_sent(*_: object) -> NoReturn:
    raise TypeError("a column has no requests or replies")


API = Api(
    _never_sent,
    _never_sent,
    keys=("answers", "probability", "probability_of", "cost", "latency"),
    probabilities_optional=True,
)
