import asyncio
import inspect

import pandas
import pytest

import toolkit
from toolkit.study.schema import Recommend


def test_the_public_names_and_arguments():
    def arguments(function):
        return " ".join(inspect.signature(function).parameters)

    assert " ".join(toolkit.__all__) == (
        "BadInput CassetteMiss CheckFailed Drift Recommendation Recording ToolkitError "
        "Unfinished __version__ diff recommend record register_vcr replay use_cassette"
    )
    assert arguments(toolkit.record) == (
        "study cassettes models limit budget_usd concurrency new retry_errors accept_errors tuning"
    )
    assert arguments(toolkit.diff) == "old new"
    assert set(arguments(toolkit.recommend).split()) == {"recording", *Recommend.__struct_fields__}
    assert arguments(toolkit.replay) == "recording expect"
    assert (
        arguments(toolkit.use_cassette)
        == "path model run repeat record ignore_hosts ignore_fields "
        "ignore_patterns secret_names"
    )
    public = [name for name in dir(toolkit.Recording) if not name.startswith("_")]
    assert public == ["complete", "digest", "items", "outcomes", "path", "reproduced", "tables"]


def test_recording_inside_a_running_loop_gives_rows_for_pandas(lab):
    async def notebook_cell():
        return toolkit.record(lab.write().path)

    live = asyncio.run(notebook_cell())
    again = toolkit.replay("cassettes/s", expect=live.digest)
    assert again.tables == live.tables == lab.replay()["tables"]
    assert pandas.DataFrame(again.tables["results"]).accuracy.tolist() == [1]
    assert pandas.DataFrame(again.outcomes).choice.tolist() == list("ABCD")
    with pytest.raises(toolkit.CheckFailed):
        toolkit.replay("cassettes/s", expect="0")


def test_items_join_outcomes(lab):
    rows = [
        {"id": n, "text": f"case {n} x", "label": "A", "model": "X1", "plan": "pro"} for n in (0, 1)
    ]
    lab.write(rows).record()
    recording = toolkit.replay("s")
    joined = pandas.DataFrame(recording.outcomes).merge(pandas.DataFrame(recording.items))
    assert joined[["model", "text", "item_model", "plan"]].values.tolist() == [
        ["m", f"case {n} x", "X1", "pro"] for n in (0, 1)
    ]
    assert not toolkit.diff(recording, "s").regressed
