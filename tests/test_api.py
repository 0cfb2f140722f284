import asyncio
import inspect

import pandas
import pytest

import toolkit


def test_the_public_names_and_arguments():
    def arguments(function):
        return " ".join(inspect.signature(function).parameters)

    assert " ".join(toolkit.__all__) == (
        "BadInput CassetteMiss CheckFailed Recording ToolkitError Unfinished __version__ "
        "record register_vcr replay use_cassette"
    )
    assert arguments(toolkit.record) == (
        "study cassettes models limit budget_usd concurrency new retry_errors accept_errors"
    )
    assert arguments(toolkit.replay) == "recording expect"
    assert arguments(toolkit.use_cassette) == "path model run repeat record ignore_hosts"
    public = [name for name in dir(toolkit.Recording) if not name.startswith("_")]
    assert public == ["complete", "digest", "outcomes", "path", "reproduced", "tables"]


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
