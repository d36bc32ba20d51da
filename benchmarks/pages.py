"""The cost of `inspect`, and how quickly its page answers."""

import shutil
import time
from pathlib import Path
from statistics import median

import lbt_harness as lbt
from measure import HARNESS, Rows, crowd, process, seconds

QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
_TIME_KEYS = """async (keys) => {
    const viewer = document.getElementById("viewer");
    const times = [];
    for (const key of keys) {
        await new Promise((resolve) => setTimeout(resolve, 200));
        const start = performance.now();
        document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
        while (viewer.ariaBusy === "true") await new Promise((resolve) => setTimeout(resolve));
        await new Promise(requestAnimationFrame);
        times.push(performance.now() - start);
    }
    return times;
}"""


def inspection(data: Path, scratch: Path) -> Rows:
    """Seconds for `inspect` on bytetrack's run, and for `score` alone; then the page, in Chromium without a GPU.

    A step goes to the next frame, and a jump to the next identity, with 0.2 s between keys. Both are the median and the
    worst milliseconds until the frame is drawn.
    """
    sources = {
        "MOT20-01, 960x540": data / "filmed/MOT20-01",
        "MOT17-09, 1920x1080": data / "filmed/MOT17-09-SDP",
        "213k true boxes, no images": crowd(data, scratch, 2, 4),
    }
    for number, (name, source) in enumerate(sources.items()):
        run = scratch / f"inspected-{number}"
        page = run / "page.html"
        lbt.run(source, tracker="bytetrack", out=run)
        in_python = seconds(lbt.inspect, run, out=page, repeat=1)
        command = process(*HARNESS, "inspect", run, "--out", page)
        yield {
            "Run": name,
            "Command": f"{command.seconds:.1f}",
            "MB": f"{command.megabytes:.0f}",
            "Python": f"{in_python:.1f}",
            "score": f"{process(*HARNESS, 'score', source, run).seconds:.1f}",
            "Page, MB": f"{page.stat().st_size / 1e6:.1f}",
            **_answers(page),
        }


def _answers(page: Path) -> dict[str, str]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET.split())
        tab = browser.new_page(viewport={"width": 1440, "height": 900})
        start = time.perf_counter()
        tab.goto(page.as_uri())
        tab.wait_for_selector("#viewer[aria-busy=false]")
        row = {"Opens, s": f"{time.perf_counter() - start:.1f}"}
        for name, key, count in (("Step", "ArrowRight", 25), ("Jump", "ArrowDown", 10)):
            times = tab.evaluate(_TIME_KEYS, [key] * count)
            row[name] = f"{median(times):.0f}, {max(times):.0f}"
    return row
