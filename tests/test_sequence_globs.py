"""`--sequence` takes globs, in every verb that takes it."""

import shutil
from pathlib import Path

import pytest

import lbt_harness as lbt


@pytest.fixture
def source(tmp_path):
    for name in ("a-1", "a-2", "b-1", "b-[1]"):
        shutil.copytree(Path(__file__).parent / "format-1/data/lane", tmp_path / "data" / name)
        info = tmp_path / "data" / name / "seqinfo.ini"
        info.write_text(info.read_text().replace("lane", name))
    return tmp_path / "data"


@pytest.mark.parametrize(
    ("patterns", "expected"),
    [("a-*", ["a-1", "a-2"]), (["?-1", "a-[12]"], ["a-1", "a-2", "b-1"]), ("b-[1]", ["b-[1]"])],
)
def test_run_and_score_take_what_the_globs_match(source, tmp_path, patterns, expected):
    assert list(lbt.run(source, tracker="sort", sequence=patterns, out=tmp_path / "run")["sequences"]) == expected
    assert list(lbt.score(source, tmp_path / "run", sequence=patterns)["sequences"]) == expected


def test_a_glob_that_matches_nothing_is_refused(source):
    with pytest.raises(lbt.UsageError, match=r"no sequence is called 'c-\*'"):
        lbt.run(source, sequence=["a-*", "c-*"])
