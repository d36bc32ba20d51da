"""The page of `inspect` in headless Chromium, under a mouse and a keyboard."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import lbt_harness as lbt
from helpers import as_results, sequence, walkers, write_rows, write_video
from inspections import faulty_results, faulty_walk
from lbt_harness.inspection import budget

QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
RED = [255, 84, 104]
PIXEL = """(canvas, [across, down]) =>
    [...canvas.getContext("2d").getImageData(across * canvas.width, down * canvas.height, 1, 1).data]"""
RED_PIXELS = f"""canvas => {{
    const {{ data }} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return data.filter((_, k) => k % 4 == 0 && {RED}.every((value, c) => Math.abs(data[k + c] - value) < 30)).length;
}}"""


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program and not os.environ.get("LBT_HARNESS_NO_SKIPS"):
        pytest.skip("install Chromium to test the page in a browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET.split())


class Page:
    def __init__(self, tab):
        self.tab = tab
        self.rows = tab.locator("#rows [role=option]")
        self.events = tab.locator("#event-list [role=option]")
        self.panels = tab.locator("#panels canvas")

    def open(self, *runs, address="", **options):
        lbt.inspect(*runs, out="out/page.html", **options)
        self.tab.goto(Path("out/page.html").absolute().as_uri() + address)
        self.settle()

    def settle(self):
        self.tab.wait_for_selector("#viewer[aria-busy=false]")

    def press(self, *keys):
        for key in keys:
            self.tab.keyboard.press(key)
            self.settle()

    def moment(self):
        self.settle()
        return int(self.tab.input_value("#frame")), self.tab.inner_text("#status")

    def texts(self, locator):
        return [" ".join(text.split()) for text in locator.all_inner_texts()]

    def click_timeline(self, row, frame):
        canvas = self.rows.nth(row).locator("canvas")
        canvas.click(position={"x": self._across(canvas, frame) * canvas.bounding_box()["width"], "y": 10})

    def timeline_colour(self, row, frame, down=0.5):
        canvas = self.rows.nth(row).locator("canvas")
        return canvas.evaluate(PIXEL, [self._across(canvas, frame), down])

    def brightness(self):
        """Of a place in the frame that has no boxes."""
        return self.panels.first.evaluate(PIXEL, [0.55, 0.3])[1]

    def _across(self, canvas, frame):
        width = canvas.bounding_box()["width"]
        return (6 + (frame - 0.3) / 30 * (width - 12)) / width


@pytest.fixture
def page(browser):
    """No test may raise in the page, or make it ask for anything but itself."""
    faulty_walk()
    tab = browser.new_page(viewport={"width": 1400, "height": 900})
    faults = []
    messages = []
    requests = []
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("console", lambda message: messages.append(message))
    tab.on("request", lambda request: requests.append(request.url))
    yield Page(tab)
    tab.close()
    assert not faults and not [message.text for message in messages if message.type == "error"]
    assert {url.partition("#")[0] for url in requests if not url.startswith("blob:")} == {
        Path("out/page.html").absolute().as_uri()
    }


def test_timelines_are_worst_first_and_coloured_by_id(page):
    page.open("faulty", ground_truth="data")
    assert page.texts(page.tab.locator("#figures tbody td"))[4:] == ["1", "2", "5", "12"]
    assert [text.split()[-1] for text in page.texts(page.tab.locator("#kinds button"))] == list("121111")
    assert page.texts(page.rows) == ["1 10 1 0 0", "2 10 0 1 10", "3 2 0 1 2", "False track 9 3 boxes"]
    assert page.timeline_colour(0, 4) == page.timeline_colour(0, 10) != page.timeline_colour(0, 12)
    assert page.timeline_colour(1, 4) == page.timeline_colour(1, 20)
    assert page.timeline_colour(1, 10)[:3] == page.timeline_colour(3, 4)[:3] == RED
    page.tab.select_option("#row-order", "missed")
    assert page.texts(page.rows)[0].startswith("2 ")


def test_clicks_show_moments_with_boxes_alone(page):
    page.open("faulty", ground_truth="data")
    page.click_timeline(1, 9)
    assert page.moment() == (9, "True 2 is missed.")
    assert page.panels.first.evaluate(RED_PIXELS) > 100
    assert page.tab.inner_text(".tally") == "1 missed · 0 false · no image"
    page.click_timeline(1, 25)
    assert page.moment() == (25, "True 2 has id 2.") and page.panels.first.evaluate(RED_PIXELS) == 0

    assert len(page.texts(page.events)) == 5
    page.tab.click("text=False stretches")
    page.events.filter(has_text="False stretch").click()
    assert page.moment() == (20, "Id 3 is false.")

    page.press("Escape")
    box = page.panels.first.bounding_box()
    scale = box["height"] / 360
    page.panels.first.click(position={"x": box["width"] / 2 + (75 - 240) * scale, "y": 40 * scale})
    assert page.moment() == (20, "True 1 has id 7.")
    expect(page.rows.first).to_have_attribute("aria-selected", "true")


def test_the_keyboard_alone(page):
    sequence("data/zigzag")
    write_rows("faulty/zigzag.txt", as_results(walkers()))
    page.open("faulty", ground_truth="data")
    for keys, moment in [
        (["ArrowDown"], (11, "True 1 switches from id 1 to 7.")),
        (["ArrowLeft"], (10, "True 1 has id 1.")),
        (["Shift+ArrowRight", "ArrowRight"], (21, "True 1 has id 7.")),
        (["ArrowDown"], (6, "True 2 is missed.")),
        (["."], (16, "True 2 is back as id 2.")),
        (["n"], (22, "True 3 is back as id 3.")),
        (["p", "p", "p", "p", "p"], (3, "Id 9 is false.")),
        (["+", "End", "ArrowRight"], (30, "Id 9 has no box here.")),
        (["?", "Home", "Escape"], (30, "Id 9 has no box here.")),
        (["]", "ArrowDown"], (1, "True 1 has id 1.")),
    ]:
        page.press(*keys)
        assert page.moment() == moment, keys
    assert page.tab.input_value("#sequence") == "zigzag" and page.events.count() == 0
    page.press("End", "ArrowLeft", "ArrowLeft", " ")
    expect(page.tab.locator("#frame")).to_have_value("30")
    expect(page.tab).to_have_url(re.compile("#sequence=zigzag&frame=30&true=1$"))


def test_each_frame_has_its_own_image(page):
    write_video("clip.mp4", [np.full((360, 480, 3), 8 * frame, np.uint8) for frame in range(1, 31)], fps=10)
    page.open("faulty/walk.txt", source="clip.mp4", ground_truth="data/walk/gt/gt.txt", address="#frame=30")
    for keys in (["b"], ["ArrowLeft"], ["Home"], ["ArrowRight"], ["Shift+ArrowRight"], ["End", *["ArrowLeft"] * 5]):
        page.press(*keys)
        assert page.brightness() == pytest.approx(8 * page.moment()[0], abs=3.9), keys


def test_frames_near_events_get_the_images(page):
    write_video("clip.mp4", [np.full((360, 480, 3), 8 * frame, np.uint8) for frame in range(1, 31)], fps=10)
    page.open("faulty/walk.txt", source="clip.mp4", ground_truth="data/walk/gt/gt.txt", max_images=3)
    assert page.moment()[0] == 11 and page.brightness() == pytest.approx(88, abs=3.9)
    page.press("ArrowRight")
    assert page.brightness() == pytest.approx(96, abs=3.9)
    page.press("ArrowRight")
    assert page.tab.inner_text(".tally").endswith("no image")
    page.tab.click("#show-scores")
    expect(page.tab.locator("#scores")).to_contain_text("3 of 30 frames have an image")


def test_images_that_the_browser_cannot_decode_leave_the_boxes(page):
    write_video("clip.mp4", [np.zeros((360, 480, 3), np.uint8)] * 30, fps=10)
    page.open("faulty/walk.txt", source="clip.mp4", ground_truth="data/walk/gt/gt.txt")
    path = Path("out/page.html")
    path.write_text(re.sub(r'(id="clip-0">)[^<]*', r"\1AAAA", path.read_text("utf-8")), "utf-8")
    page.tab.reload()
    page.settle()
    page.click_timeline(1, 9)
    assert page.moment() == (9, "True 2 is missed.") and page.panels.first.evaluate(RED_PIXELS) > 100
    assert "cannot decode" in page.tab.inner_text(".tally")


def test_two_runs_show_where_they_differ(page):
    rows = faulty_results()
    rows = np.vstack([rows[~np.isin(rows[:, 1], (1, 7))], as_results(walkers()[::3])])
    rows[:, 1] += 100
    write_rows("other/walk.txt", rows)
    page.open("faulty", "other", ground_truth="data", address="#sequence=walk&frame=11&true=1")
    assert page.moment() == (11, "True 1 switches from id 1 to 7 in A, and has id 101 in B.")
    assert page.texts(page.events) == ["11 A Id switch true 1: id 1 → 7"]
    is_marked = [[page.timeline_colour(row, frame)[3] > 0 for frame in (4, 9, 25)] for row in (0, 1)]
    assert is_marked == [[True, True, False], [False, False, False]]
    assert page.timeline_colour(1, 25, 0.3) == page.timeline_colour(1, 25, 0.7)
    page.tab.click("text=The rest")
    assert page.events.count() == 9


def test_a_long_list_holds_only_what_is_in_view(page):
    rows = as_results(walkers(400, 10))
    rows[:, 1] = 2**52 + np.arange(len(rows))
    sequence("data/walk", walkers(400, 10))
    np.savetxt("faulty/walk.txt", rows, "%d", ",")
    page.open("faulty", ground_truth="data")
    page.tab.locator("#event-list").hover()
    page.tab.mouse.wheel(0, 10**6)
    expect(page.events.last).to_contain_text(f"true 10: id {2**52 + 3989} → {2**52 + 3999}")
    assert page.events.count() < 30


def test_names_stay_text(page):
    name = "<img src=x onerror=alert(1)><!--<script>"
    label = "</script><b id=injected>{{ 7 * 7 }}"
    Path("data/walk").rename(f"data/{name}")
    lbt.run("data", tracker={"name": "sort", "label": label}, out="run")
    page.open("run")
    assert page.tab.input_value("#sequence") == name and page.tab.inner_text("#panels .name") == label
    assert page.tab.locator("img, #injected").count() == 0


def test_a_sequence_without_room_says_so(page, monkeypatch):
    sequence("data/zigzag")
    write_rows("faulty/zigzag.txt", as_results(walkers()))
    monkeypatch.setattr(budget, "BOX_BYTES", 1200)
    page.open("faulty", ground_truth="data")
    page.tab.click("#show-scores")
    page.tab.click("#scores >> text=zigzag")
    expect(page.tab.locator("#message")).to_contain_text("--sequence shows it")
    page.press("[")
    assert page.moment()[0] == 11
