"""The embedded models, and the weights that they are pinned to."""

from msgspec import structs

from toolkit.errors import BadInput, Unfinished, excerpt
from toolkit.local.decider import Decider
from toolkit.study.schema import Model, Price

MINILM = "Xenova/all-MiniLM-L6-v2"
MINILM_WINDOW = 256
"""How many tokens MiniLM embeds at a time."""
FLAN_T5 = "google/flan-t5-base"

_SHORT_NAMES = {"minilm": MINILM, "all-minilm-l6-v2": MINILM, "flan-t5-base": FLAN_T5}
_REVISIONS = {
    MINILM: "751bff37182d3f1213fa05d7196b954e230abad9",
    FLAN_T5: "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2",
}


def resolve_local(model: Model, where: str) -> Model:
    """Check a local model's keys, and fill in its defaults.

    The revision and settings go into each request, so no stored answer is reused after either
    changes.
    """
    name = model.model or MINILM
    repository = _SHORT_NAMES.get(name.lower(), name)
    if "/" not in repository:
        raise BadInput(
            f"{where}: unknown local model {name!r}. Use minilm, flan-t5-base or a Hugging Face "
            "id such as owner/name."
        )
    if model.url:
        raise BadInput(
            f'{where}: a local model has no url. For a server, use service = "systemone".'
        )
    if model.reads != "whole" and repository != MINILM:
        raise BadInput(f"{where}: only minilm takes reads. Remove it.")
    revision = model.revision or _REVISIONS.get(repository, "main")
    return structs.replace(
        model,
        model=repository,
        revision=revision,
        body={"revision": revision, "reads": model.reads} | model.body,
        price=model.price or Price(input=0),
        concurrency=model.concurrency or 1,  # More would only queue, and count that as latency.
    )


def load_decider(model: Model) -> Decider:
    """Download and load the model, and choose how to score options with it."""
    repository, revision = model.model or MINILM, model.revision or "main"
    try:
        if repository == MINILM:
            from toolkit.local.similarity import Similarity

            best_line = model.reads == "best-line"
            return Similarity(repository, revision, MINILM_WINDOW, best_line=best_line)
        from toolkit.local.entailment import Entailment, is_nli
        from toolkit.local.likelihood import Likelihood
        from toolkit.local.weights import Weights

        weights = Weights(repository, revision)
        return Entailment(weights) if is_nli(weights) else Likelihood(weights)
    except ImportError as error:
        extra = "local" if repository == MINILM else "torch"
        raise Unfinished(
            f"it needs the package {error.name}. Install toolkit again with the extra {extra!r}, "
            f"as in: pip install './path/to/checkout[{extra}]'"
        ) from None
    except Exception as error:  # noqa: BLE001 - the hub and each runtime have errors of their own
        raise Unfinished(
            f"can't load {repository} ({excerpt(str(error), 200)}). Check the id, and that "
            "huggingface.co can be reached for the first download."
        ) from None
