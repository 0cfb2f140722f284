"""The split into tuning items and held-out items."""

from msgspec.structs import replace
from scipy.stats import binomtest

from toolkit.study.item import Item, Question, State
from toolkit.study.schema import Study, TaskSet
from toolkit.study.tuning import held_out_items, tuning_items

ASKED = (Question(text="Which?", options={"a": None, "b": None}, gold="a"),)


def items(numbers, task_set="t"):
    return [
        Item(task_set=task_set, id=f"q{n}", state=State(f"case {n}"), questions=ASKED)
        for n in numbers
    ]


def tuning_ids(some, share=0.33, **study):
    tasks = [TaskSet(name=some[0].task_set, tuning=share)]
    return {item_id for _, item_id in tuning_items(some, Study(tasks=tasks, **study))}


def test_the_share_of_tuning_items_is_as_asked():
    assert binomtest(len(tuning_ids(items(range(3000)))), 3000, 0.33).pvalue > 0.01


def test_the_split_survives_edits():
    before = tuning_ids(items(range(200)))
    edited = [replace(i, state=State(f"{i.id}!")) for i in items(range(400, 50, -1), "renamed")]
    kept = {f"q{n}" for n in range(51, 200)}
    assert tuning_ids(edited, seed=7) & kept == before & kept
    assert tuning_ids(items(range(200)), 0.5) > before


def test_a_cluster_and_its_copies_stay_together():
    clustered = [replace(item, cluster=f"c{n // 4}") for n, item in enumerate(items(range(200)))]
    copies = [replace(item, state=State(f"{n // 4}")) for n, item in enumerate(items(range(200)))]
    for some in (clustered, copies):
        ids = tuning_ids(some)
        assert {sum(f"q{4 * c + n}" in ids for n in range(4)) for c in range(50)} == {0, 4}


def test_a_task_set_without_the_key_has_neither_kind():
    study = Study(tasks=[TaskSet(name="t", tuning=0.5), TaskSet(name="u")])
    some = [*items(range(20)), *items(range(20, 40), "u")]
    named = tuning_items(some, study) | held_out_items(some, study)
    assert named == {("t", f"q{n}") for n in range(20)}
