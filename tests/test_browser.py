"""The report and the rendered video, in headless Chromium."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

import lbt_harness as lbt
from helpers import as_detections, process, sequence, walkers, write

QUIET = (
    "--headless --disable-gpu --disable-quic --no-first-run "
    "--disable-background-networking --disable-component-update --disable-sync"
)


def verdict(page, script):
    """Loads `page` with `script` added, and returns the JSON that the script puts in the title."""
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not browser and not os.environ.get("LBT_HARNESS_NO_SKIPS"):
        pytest.skip("install Chromium to test the report in a browser")
    as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    path = write("page.html", f"{page}<script>addEventListener('load', () => {{ {script} }})</script>").absolute()
    done = process(
        browser, *QUIET.split(), *as_root, f"--user-data-dir={Path('profile').absolute()}", "--dump-dom", path.as_uri()
    )
    return json.loads(re.search("<title>(.*?)</title>", done.stdout)[1])


def test_the_report_shows_its_figures_sorts_and_runs_no_name():
    sequence("data/a"), sequence("data/b", detections=as_detections(walkers()[:50]))
    lbt.study(
        "data",
        tracker=["lapse", "kiou", {"name": "sort", "label": "<script>window.hacked=1</script>"}],
        fps=[10, 2, 1],
        out="out",
    )
    page = Path("out/report.html").read_text()
    found = verdict(
        page,
        """const head = [...document.querySelectorAll('th')].find(th => th.textContent == '1 fps');
        const rows = head.closest('table').tBodies[0].rows, widths = [...document.images].map(i => i.naturalWidth);
        const column = () => (head.firstChild.click(), [...rows].map(row => +row.cells[head.cellIndex].textContent));
        document.title = JSON.stringify({down: column(), up: column(), hacked: !!window.hacked, widths});""",
    )
    assert len(set(found["down"])) > 1 and found["down"] == sorted(found["up"], reverse=True) == found["up"][::-1]
    assert not found["hacked"] and len(found["widths"]) == 6 and all(found["widths"])
    assert not re.search(r"(src|href)=\"(?!data:)", page)


def test_the_rendered_video_plays():
    lbt.run(dataset="demo:frames=10,width=321,height=181", detector="truth", render_errors=True, out="out")
    script = "document.title = JSON.stringify([v.videoWidth, v.videoHeight, v.readyState > 1]);"
    assert verdict('<title></title><video id="v" src="out/street-0-tracks.mp4" preload="auto"></video>', script) == [
        322,
        182,
        True,
    ]
