"""Every key of a study file. The manual's reference is generated from the docstrings here."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field, structs

from toolkit.study.item import Content, Item, Options, Position
from toolkit.study.question_types import DEFAULT_TYPE, QuestionType, Traits, traits_of
from toolkit.study.watched import Watched

Count = Annotated[int, Meta(ge=1, le=1_000_000)]
Amount = Annotated[float, Meta(ge=0, le=1e9)]
Positive = Annotated[float, Meta(gt=0, le=1e9)]
Fraction = Annotated[float, Meta(gt=0, lt=1)]

ReplyShape = Literal["label", "probabilities", "logprobs", "systemone", "text"]
ColumnRole = Literal["text", "label", "id", "question", "options", "cluster", "count", "rater"]
LabelIs = Literal["text", "letter", "index", "number", "list"]
Effort = Literal["max", "xhigh", "high", "medium", "low", "minimal", "none"]
ALL = "all"
MAX_RUNS = 1000
MAX_PADDING_TOKENS = 2_000_000


class Section(Struct, frozen=True, kw_only=True):
    """A table of the study file."""


class NamedQuestion(Section, frozen=True, kw_only=True):
    """One of the questions that go in each request, in the order of the file."""

    question: Content
    """What to ask, as text or as a table."""
    type: QuestionType = DEFAULT_TYPE
    """What kind of answer it has."""
    options: Options | list[str | int] | None = None
    """As for a task set."""
    label: str | None = None
    """The column with its right answer. Else the question's name."""
    raters: list[str] = []
    """As for a task set, in place of `label`."""
    mix: dict[str, Fraction] = {}
    """As for a task set. Only one of its questions may have it."""

    @property
    def traits(self) -> Traits:
        return traits_of(self.type)


class TaskSet(Section, frozen=True, kw_only=True):
    """Items from one source: a `file`, a `dataset` or a `generator`."""

    name: str
    """Names the task set in tables."""
    file: str | None = None
    """A CSV, TSV, JSON, JSON Lines, xlsx or Parquet file, relative to the study file."""
    dataset: str | None = None
    """A pinned download: `medqa`, `banking77` or `boolq`."""
    generator: str | None = None
    """A seeded generator, such as `card-needle`."""
    state: Content | None = None
    """What the model reads: a string or a table, with any column in braces. Else the text."""
    question: Content | None = None
    """What to ask of items that have no question of their own."""
    questions: dict[str, NamedQuestion] = {}
    """Several questions in each request, by name, in place of `question`."""
    options: Options | list[str | int] | None = None
    """Labels in order, as a list or with descriptions; a score's lowest first. Else the file's."""
    type: QuestionType | None = None
    """A file's items are `choice` unless you say so. Data sets and generators know their own."""
    columns: dict[ColumnRole, str | list[str]] = {}
    """The file's own names, or dotted paths into JSON. `options` may be a list of columns."""
    raters: list[str] = []
    """Columns with one rater's labels each, in place of `label`. The gold is the majority."""
    label_is: LabelIs | None = None
    """How a label names its option: `index` counts from 0, and `number` from 1. Else `text`.
    With `list`, a cell lists the names of the yes/no questions whose answer is yes."""
    header: list[str] = []
    """Names for the columns of a file whose header row is absent or incomplete."""
    encoding: str | None = None
    """Such as `windows-1252`. Else it is detected."""
    unlabelled: bool = False
    """Take a label as unknown if it is empty, or is a mark such as `NA` that is no option."""
    labels: str | list[str] | None = None
    """A sheet from `toolkit label`, or several, with more right answers by `id`."""
    sheet: str | None = None
    """The sheet to read, in a workbook where several hold items."""
    size: Count | None = None
    """Take a seeded sample of this many items, or generate this many (else 50)."""
    balanced: bool = False
    """Sample the labels equally often. Advice then weights them as the file has them."""
    mix: dict[str, Fraction] = {}
    """Labels' shares in production, for advice. The others share the rest as in the sample."""
    tuning: Fraction | None = None
    """The share of items that you may study to improve a model. The others are held out."""
    settings: dict[str, int | bool | str] = {}
    """A generator's settings, such as its difficulty."""
    padding: list[Annotated[int, Meta(ge=0, le=MAX_PADDING_TOKENS)]] = field(
        default_factory=lambda: [0]
    )
    """Lengths to pad the text to, in cl100k_base tokens. 0 is unpadded."""
    pad_with: Literal["look-alike", "filler"] | None = None
    """Else `filler` for a file, and what the context-rot study used for the others."""
    position: Position | list[Position] | None = None
    """Where the task stands in its padding, or a list. Else `middle`, or the generator's own."""
    tag_unpadded: bool = False
    """Tag an unpadded text as padded ones are tagged, so that only the length differs."""
    rotations: Count = 1
    """Ask each item in this many orders of its options, to test for position bias."""
    swap: list[str] = []
    """Two fields of the state to ask exchanged too. The first two options stand for them."""
    credit: str | None = None
    """Who made the data, and its licence. The site shows it."""

    @property
    def traits(self) -> Traits:
        return traits_of(self.type or DEFAULT_TYPE)

    @property
    def positions(self) -> list[Position]:
        return [self.position] if isinstance(self.position, str) else self.position or []


class Price(Section, frozen=True, kw_only=True):
    """USD per million tokens. It is used where a reply states no cost, in place of the list's."""

    input: Amount | None = None
    """For input tokens. Required, unless there is `request`."""
    output: Amount = 0.0
    """For output tokens, reasoning included."""
    cached_input: Amount | None = None
    """For input read from the provider's cache. Else the same as `input`."""
    cache_write: Amount | None = None
    """For input written to that cache. Else the same as `input`."""
    request: Amount = 0.0
    """USD for each request that the model answers, on top of its tokens."""

    @property
    def is_free(self) -> bool:
        return not any((self.input, self.output, self.cached_input, self.cache_write, self.request))


class Wording(Section, frozen=True, kw_only=True):
    """A model's own words for one question. The labels stay."""

    question: Content | None = None
    """In place of the task set's."""
    options: Options = {}
    """Descriptions, by label, in place of the task set's. An empty one is left out."""


class Model(Section, frozen=True, kw_only=True):
    """A model with its settings."""

    name: str
    """Names the model in tables, and its cassettes."""
    service: str | None = None
    """The [service](../manual/services.md) to ask. Required, here or in a group or the defaults."""
    model: str | None = None
    """The id to ask for. Required, except for `python`, `column` and `local`, which has MiniLM."""
    function: str | None = None
    """Python: your own function, as `module:name`."""
    answers: str | dict[str, str] | None = None
    """Column: the task file's column that holds its answers, or a table of them by question."""
    probability: str | dict[str, str] | None = None
    """Column: the same for each answer's probability, or for every option's, as JSON."""
    probability_of: str | None = None
    """Column: the one of two options that `probability` is about, whatever the answer."""
    cost: str | None = None
    """Column: the column with each item's cost in USD. Else `price.request`."""
    latency: str | None = None
    """Column: the column with each item's seconds, or milliseconds if its name ends in `_ms`."""
    skip: str | None = None
    """A reason not to ask this model any more. The methods page gives it."""
    kept_runs: Annotated[int, Meta(ge=0, le=MAX_RUNS)] | None = None
    """With `skip`: the most runs of it to score. Else all that it has finished."""
    title: str | None = None
    """A longer name for the methods page."""
    group: str | None = None
    """Takes the keys of this table under `[groups]`, and joins that group in families."""
    runs: Annotated[int, Meta(ge=1, le=MAX_RUNS)] = 1
    """How many times to ask everything."""
    url: str | None = None
    """The full endpoint. Else the service's own."""
    key_env: str | None = None
    """The variable that holds the key. Else the service's own, for its own host only."""
    key_header: str = "Authorization"
    """The header that carries the key. `Authorization` gets the prefix `Bearer`."""
    headers: dict[str, str] = {}
    """More request headers."""
    price: Price | None = None
    """Such as `{ input = 0.1, output = 0.5 }` or `{ request = 0.002 }`. Else the list price."""
    provider: str | None = None
    """OpenRouter: the one provider that may answer, with fallbacks off."""
    served_as: list[str] = []
    """Other model ids that a reply may give without stopping the model."""
    effort: Effort | None = None
    """Chat: the reasoning effort."""
    thinking: bool | None = None
    """OpenRouter chat and Anthropic: turns reasoning on or off."""
    max_tokens: Count | None = None
    """Chat: the cap on output, reasoning included."""
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    """The field that carries the cap, for `chat` and `openrouter-chat`."""
    request: str | None = None
    """The task file's column whose JSON is sent as the whole body, unchanged."""
    captured: str | None = None
    """With `request`: the column with the reply that it got, which is the first run's answer."""
    reply: ReplyShape = "label"
    """Chat: what to ask for. With `text`, nothing of ours is added to your request."""
    answer_field: str | dict[str, str] | None = None
    """A `text` reply's label: a dotted path into JSON, a tag, `@tool`, or a table by question."""
    schema_bounds: bool = False
    """Chat: give each probability a `minimum` and `maximum` in the schema. Claude rejects them."""
    system: str | None = None
    """Chat: a system message."""
    prompt: str | None = None
    """The state or user message, with `{text}`, `{question}`, `{options}` or `{questions}`."""
    prompt_for_questions: str | None = None
    """Chat: the user message for task sets that have `questions`. Else `prompt`, or ours."""
    instructions: str = "{question}"
    """Decision models: the question's instructions, with the same placeholders."""
    wording: dict[str, Wording] = {}
    """Its own wording, by question. A task set's one unnamed question is `answer`."""
    body: dict[str, Any] = {}
    """More fields for each request, in the API's own names, such as `{ service_tier = "auto" }`."""
    max_options: Count | None = None
    """Refuse before recording if an item has more options. Else the limit that we know of."""
    revision: str | None = None
    """Local: the commit of the weights. Python: a name for the data that it uses."""
    reads: Literal["whole", "best-line"] = "whole"
    """Local MiniLM: embed the whole text, or its line nearest the question."""
    concurrency: Annotated[int, Meta(ge=1, le=1024)] | None = None
    """Requests in flight for this model. Else as under `[record]`, or 1 if it is embedded."""
    requests_per_minute: Positive | None = None
    """A limit shared with the other models of the same provider."""

    @property
    def is_column(self) -> bool:
        """Whether its answers come with the items, so that it is never asked."""
        return self.service == "column"

    @property
    def skip_note(self) -> str:
        """The reason for skipping it, and which of its runs are still scored."""
        if not self.kept_runs:
            return f"{self.skip} (none of its runs is scored)"
        if self.kept_runs == self.runs:
            return f"{self.skip} (it had finished, so it is scored in full)"
        return f"{self.skip} (it finished {self.kept_runs} of {self.runs} runs, which are scored)"

    def __post_init__(self) -> None:
        if self.service:  # Letter case and spaces are ignored, as in other fixed words.
            structs.force_setattr(self, "service", self.service.strip().lower())


class Record(Section, frozen=True, kw_only=True):
    """When to ask again, and how fast."""

    retries: Annotated[int, Meta(ge=0, le=1000)] = 10
    """Further attempts after the first."""
    retry_invalid: bool = True
    """Also ask again after an invalid, refused or truncated reply."""
    retry_on: Literal["transient", "429-and-5xx", "any-error"] = "transient"
    """Which provider errors to retry. `transient` is 408, 429, 5xx, timeouts and drops."""
    backoff_s: Amount = 1.0
    """The first wait after a provider error. It doubles up to 64 times; `Retry-After` wins."""
    timeout_s: Positive = 120.0
    """The deadline for a whole exchange."""
    concurrency: Annotated[int, Meta(ge=1, le=1024)] = 8
    """Requests in flight for each model."""
    requests_per_minute: Positive | None = None
    """A limit for each provider."""
    reconnects: Annotated[int, Meta(ge=0, le=1000)] = 5
    """Waits to allow a server that has stopped answering. A 404 or the like gets 5 at most."""


class Scoring(Section, frozen=True, kw_only=True):
    """How replies become scores."""

    parse: Literal["lenient", "strict"] = "lenient"
    """`lenient` forgives fences, think blocks, letter case, paired marks and a closing stop."""
    answer: Literal["returned", "most-probable"] = "returned"
    """Score the label that came back, or the option with the highest probability."""
    provider_errors: Literal["wrong", "left-out"] = "wrong"
    """Whether a provider error stays in `n`. It is always counted and shown."""
    probabilities: Literal["as-given", "rescaled"] = "as-given"
    """An LLM's stated probabilities are always rescaled."""
    too_long: Literal["wrong", "left-out"] = "wrong"
    """Whether an item that is rejected as too long stays in `n`. It is always counted and shown."""
    unusable_probabilities: Literal["ignored", "wrong"] = "ignored"
    """Whether a label stands without the probabilities that were asked for, or is `invalid`."""
    margin: Fraction | None = None
    """For safe lengths, and a judge's gap to a rater. Else that in `[recommend]`, or 0.05."""

    @property
    def left_out(self) -> list[str]:
        """The statuses whose items are not counted in accuracy."""
        settings = {"provider_error": self.provider_errors, "too_long": self.too_long}
        return [status for status, setting in settings.items() if setting == "left-out"]


class Family(Section, frozen=True, kw_only=True):
    """Comparisons that Holm's method corrects together. With none, all pairs are one family."""

    name: str
    """Names the family in tables."""
    pairs: list[tuple[str, str]] = []
    """Each is `[a, b]`, of models or groups. A group paired with itself gives each pair once."""


class Subset(Section, frozen=True, kw_only=True):
    """Items to analyse again on their own."""

    name: str
    """Names the analysis in the sensitivity tables."""
    task_set: str | None = None
    """The task set that the ids belong to. Else any."""
    include: list[str | int] | None = None
    """The ids to keep. Else all."""
    exclude: list[str | int] = []
    """The ids to drop."""

    def selector(self) -> Callable[[Item], bool]:
        """Return a test of whether an item is in the subset. Items of other task sets all pass."""
        include, exclude = set(map(str, self.include or [])), set(map(str, self.exclude))
        return lambda item: (
            self.task_set not in (None, item.task_set)
            or ((self.include is None or item.id in include) and item.id not in exclude)
        )


class Pool(Section, frozen=True, kw_only=True):
    """A named group of task sets that gets pooled rows, as `all` does."""

    name: str
    """The `task_set` of its rows."""
    task_sets: list[str] = []
    """Its members."""
    min_accuracy: Fraction | None = None
    """Or else: the task sets whose unpadded accuracy, averaged over the models, is this or more."""


class Recommend(Section, frozen=True, kw_only=True):
    """What the site recommends by, and the defaults of `toolkit recommend`."""

    max_error: Fraction = 0.05
    """The highest error rate that you accept above a threshold."""
    baseline: str | None = None
    """The model to replace. Else the most accurate of those that cost more than the cheapest."""
    margin: Fraction = 0.02
    """The loss of accuracy that you accept from a cascade or a replacement."""
    model: str | None = None
    """The one model to advise on. Else all."""
    task_set: str | None = None
    """The task set or pool that the verdict is about. Else all."""
    question: str | None = None
    """The question that the verdict is about. Else whole items."""
    volume: Annotated[int, Meta(ge=1, le=10**15)] | None = None
    """Items a month, to give the saving by month."""
    positive: str | None = None
    """The label that a guard must catch."""
    min_recall: Fraction | None = None
    """The least share of positives that a guard must not allow. 0.95 if neither limit is set."""
    max_false_alarms: Fraction | None = None
    """The greatest share of negatives that a guard may block. 0.05 if neither limit is set."""
    miss_cost: Positive | None = None
    """How many false alarms one missed positive is worth."""
    prevalence: Fraction | None = None
    """The share of `positive` in production, in place of `mix`."""


class Study(Section, frozen=True, kw_only=True):
    """The top level of the study file."""

    title: str = ""
    """Heads the study's pages. Else the file's name."""
    description: str = ""
    """A paragraph of plain text under the title."""
    seed: int = 1
    """Seeds sampling, generators and padding."""
    tasks: list[TaskSet] = []
    models: list[Model] = []
    record: Record = Record()
    scoring: Scoring = Scoring()
    families: list[Family] = []
    subsets: list[Subset] = []
    pools: list[Pool] = []
    recommend: Recommend = Recommend()
    watch: Watched | None = None  # Only `toolkit watch` sets it, so the reference leaves it out.

    @property
    def findings_margin(self) -> float:
        """The margin for findings other than advice: the study's own, or else 5 points."""
        is_set = self.recommend.margin != Recommend().margin
        return self.scoring.margin or (self.recommend.margin if is_set else 0.05)

    def model_named(self, name: str) -> Model | None:
        return next((model for model in self.models if model.name == name), None)

    @property
    def asked_models(self) -> list[Model]:
        """The models that get requests, and so have cassettes."""
        return [model for model in self.models if not model.is_column]

    def with_models(self, models: list[Model]) -> "Study":
        return structs.replace(self, models=models)

    def without_skipped(self) -> "Study":
        """Return the study as it is scored, in which a skipped model has only its kept runs."""
        return self.with_models(
            [
                structs.replace(model, runs=model.kept_runs or model.runs) if model.skip else model
                for model in self.models
                if model.kept_runs or not model.skip
            ]
        )


PACING_KEYS = frozenset(
    {"backoff_s", "timeout_s", "concurrency", "requests_per_minute", "reconnects"}
    | {"key_env", "key_header", "max_options"}
)
"""Keys of `[record]` and of a model that can't alter an answer, so changing one is no change."""
