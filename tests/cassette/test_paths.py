"""A recording's files stay inside its folder."""

from pathlib import Path

from tests.support import run


def test_nothing_is_written_through_a_link(lab):
    lab.write(models=[lab.model(), lab.model("b")]).record("--model", "m")
    (lab.v1 / "b.run1.jsonl").symlink_to(Path("outside").absolute())
    assert "is a link" in lab.record(code=1).stderr
    assert not Path("outside").exists()


def test_names_cannot_reach_outside_the_recording(lab):
    assert "looks like a path" in lab.write(models=[lab.model("../../m")]).record(code=2).stderr
    lab.write(models=[lab.model("org/m:1", model="m")]).record()
    assert (lab.v1 / "org%2Fm%3A1.run1.jsonl").exists()
    run("replay")
