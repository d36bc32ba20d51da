"""The manual's code runs, its commands parse, and its links lead somewhere."""

import re
import shlex
import time
from pathlib import Path
from types import SimpleNamespace

import click
import cv2
import pytest

from helpers import ROOT, cli, write, write_video
from lbt_harness import testing
from lbt_harness.cli import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_tutorial_from_an_empty_file_to_a_report():
    tracker, in_pytest, other_kinds = blocks("plugins.md", "python")
    assert tracker == (ROOT / "plugins/tutorial/lbt_harness_tutorial.py").read_text()
    write("my_tracker.py", tracker)
    for line in blocks("plugins.md", "sh")[0].splitlines():
        cli(*shlex.split(line)[1:])
    assert "nearest" in Path("mine/report.html").read_text()
    exec(in_pytest, names := {})
    names["test_contract"](testing.CHECKS[0])
    exec(other_kinds, {})


def test_the_python_examples(capsys):
    exec(blocks("python.md", "python")[0], {})
    assert "'tracker': 'sort'" in capsys.readouterr().out and Path("first.zip").exists()


def test_the_example_of_one_frame_at_a_time(data, capsys):
    images = sorted((data / "filmed/TUD-Stadtmitte/img1").iterdir())[:4]
    write_video("clip.mp4", [cv2.imread(str(path)) for path in images])
    exec(blocks("python.md", "python")[1], {})
    assert capsys.readouterr().out.count(" person ") > 12


def test_the_camera_example(data, monkeypatch):
    """The camera shows one picture, until the example has printed a person."""
    image = cv2.imread(str(min((data / "filmed/TUD-Stadtmitte/img1").iterdir())))

    def read():
        time.sleep(0.1)
        return True, image

    def show(_time, _key, name, _box):
        if name == "person":
            raise KeyboardInterrupt

    camera = SimpleNamespace(isOpened=lambda: True, get=lambda _: 10, read=read, release=lambda: None)
    monkeypatch.setattr(cv2, "VideoCapture", lambda _: camera)
    with pytest.raises(KeyboardInterrupt):
        exec(blocks("live.md", "python")[0], {"print": show})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_resolve(page):
    text = page.read_text().replace("\\\n", "")
    for verb, words in re.findall(r"^lbt-harness (\w+)(.*)", text, re.MULTILINE):
        assert isinstance(main.commands[verb].make_context(verb, shlex.split(words)), click.Context)
    for target, anchor in re.findall(r"\]\(([^)#:]*)#?([\w-]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
