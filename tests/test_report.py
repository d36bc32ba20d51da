"""A study's intervals and notes, and users' labels in figures and videos."""

import copy
import re
from pathlib import Path

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from matplotlib.figure import Figure

import lbt_harness as lbt
from helpers import sequence
from lbt_harness.render.drawing import Painter
from lbt_harness.report.comparisons import comparisons
from lbt_harness.report.contents import report_of
from lbt_harness.report.figures import pictures
from lbt_harness.report.results import Results
from lbt_harness.report.sheets import sheets
from lbt_harness.storage.records.run import RunRecord
from lbt_harness.storage.records.study import StudyRecord

pytestmark = pytest.mark.filterwarnings("error:Glyph .* missing")


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    return dict(lbt.run(sequence(tmp_path_factory.mktemp("data") / "walk"), tracker="sort", cache=False))


def run_like(template, label, scores=None, stride=1):
    """A study's run, with `scores` as each sequence's HOTA. `a+1` and `a+2` are copies of the video `a`."""
    run, scores = copy.deepcopy(template), scores or {"walk": 50.0}
    record, figures = run["config"]["sequences"]["walk"], run["sequences"]["walk"]
    run["config"] |= {"role": "grid", "stride": stride}
    run["config"]["tracker"]["label"] = label
    run["config"]["sequences"] = {
        name: record | {"fps": 10 / stride, "video": name.split("+")[0] if "+" in name else None, "notes": []}
        for name in scores
    }
    run["sequences"] = {name: figures | {"HOTA": score} for name, score in scores.items()}
    run["timing"]["sequences"] = dict.fromkeys(scores, run["timing"]["sequences"]["walk"])
    run["combined"]["HOTA"] = float(np.sqrt(np.mean(np.square(list(scores.values())))))
    run["timing"]["replayed"] = False
    return run


def studied(*runs):
    return Results(StudyRecord(runs=[RunRecord.from_dict(run) for run in runs]))


def compared(template, differences):
    leader = run_like(template, "leader", dict.fromkeys(differences, 70.0))
    other = run_like(template, "other", {name: 70.0 + each for name, each in differences.items()})
    return [each.to_dict() for each in comparisons(studied(leader, other).rows) if each.metric == "HOTA"]


def test_copies_of_a_video_count_as_one(template):
    videos = dict(zip("abcdefg", (-9, -6, -4, -3, -1, 1, 3), strict=True))
    [once] = compared(template, videos)
    [thrice] = compared(template, {f"{name}+{k}": each for name, each in videos.items() for k in range(3)})
    assert thrice == pytest.approx(once | {"sequences": 21})
    assert thrice["videos"] == 7


def test_one_video_gives_no_interval(template):
    assert compared(template, {"a+1": -1, "a+2": -2, "a+3": -3}) == []


@pytest.mark.parametrize("first_table", ["summary", "sequences"])
def test_each_note_is_shown_once_with_what_it_holds_for(template, first_table):
    runs = [run_like(template, label, {"a": 50, "b": 60}, stride) for label in ("one", "two") for stride in (1, 2)]
    for run in runs:
        run["config"]["sequences"]["a"]["notes"].append("labels are on every 15th frame")
        if first_table == "sequences":
            run["combined"] = {}
    for record in runs[3]["config"]["sequences"].values():
        record["notes"].append("no track was confirmed.")
    del runs[0]["config"]["sequences"]["b"]["notes"]
    notes = report_of(studied(*runs)).notes
    assert notes[-2:] == [
        "labels are on every 15th frame (sequence=a).",
        "no track was confirmed (tracker=two; stride=2).",
    ]
    assert sum("15th" in note for note in notes) == 1


def install(monkeypatch, letters):
    """Makes a damaged file and a font of `letters`, each a bar of its own height, the machine's only fonts."""
    builder, glyphs = FontBuilder(1000), {}
    for place, name in enumerate([".notdef", *(f"uni{ord(letter):X}" for letter in letters)], 1):
        pen = TTGlyphPen(None)
        pen.moveTo((0, 0))
        for corner in [(0, 150 * place), (900, 150 * place), (900, 0)]:
            pen.lineTo(corner)
        pen.closePath()
        glyphs[name] = pen.glyph()
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap({ord(letter): f"uni{ord(letter):X}" for letter in letters})
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Bars", "styleName": "Regular", "psName": "Bars"})
    builder.setupOS2()
    builder.setupPost()
    builder.save("bars.ttf")
    Path("damaged.ttf").write_text("no font")
    found = [str(Path(name).absolute()) for name in ("bars.ttf", "damaged.ttf")]
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: found)
    monkeypatch.setattr(font_manager.fontManager, "ttflist", list(font_manager.fontManager.ttflist))


def drawn(template, labels, monkeypatch):
    return drawn_runs([run_like(template, label, stride=stride) for label in labels for stride in (1, 2)], monkeypatch)


def drawn_runs(runs, monkeypatch):
    """The pictures of a study of these runs, and the texts in each. None may leave its figure."""
    texts, save = [], Figure.savefig

    def save_and_read(figure, file, **options):
        if options["format"] == "png":
            is_bars = bool(figure.axes[0].containers)
            names = figure.axes[0].get_yticklabels() if is_bars else figure.legends[0].get_texts()
            figure.draw_without_rendering()
            for name in names:
                assert all(figure.bbox.contains(*corner) for corner in name.get_window_extent().corners())
            texts.append([name.get_text() for name in names])
        save(figure, file, **options)

    monkeypatch.setattr(Figure, "savefig", save_and_read)
    rate, *_, stages = pictures(studied(*runs))
    return (rate, stages), (texts[0], texts[-1])


def test_a_joint_network_is_named_once_though_it_is_its_own_detector(template, monkeypatch):
    joint = copy.deepcopy(template)
    joint["config"]["detector"]["label"] = "net"
    runs = [run_like(each, label, stride=n) for each, label in ((joint, "net"), (template, "sort")) for n in (1, 2)]
    _, (legend, bars) = drawn_runs(runs, monkeypatch)
    assert legend == ["net", "sort, public"] and bars[0] == "net, stride 1"
    (block,) = sheets(studied(*runs))[0].blocks
    assert [entry.names for entry in block.entries] == [["net", "its own"], ["sort", "public"]]
    assert "with its own detections" in sheets(studied(*runs[:2]))[0].caption[0]


def test_figures_use_the_machines_fonts(template, monkeypatch, caplog):
    install(monkeypatch, "行人車차")
    labels = ["行人", "車 차", "Трекер", "Ιχνηλάτης", "متتبع"]
    (rate, _), (legend, _) = drawn(template, labels, monkeypatch)
    assert [text.strip("\u200e") for text in legend] == labels
    assert b"Bars" in rate.pdf and b"LastResort" not in rate.pdf
    assert not caplog.text


def test_labels_that_no_font_has_are_numbered_and_explained(template, monkeypatch, caplog):
    install(monkeypatch, "")
    (rate, stages), (legend, _) = drawn(template, ["行人-v2", "車-v2", "Трекер"], monkeypatch)
    assert legend == ["[1] sort …-v2", "[2] sort …-v2", "Трекер"]
    assert all("[1] is 行人-v2. [2] is 車-v2." in picture.caption for picture in (rate, stages))
    assert "[2] is 車-v2" in caplog.text and "install a font" in caplog.text


def test_long_labels_stay_whole_and_distinct(template, monkeypatch):
    options = ",".join(f"option_{k}=0.{k}2345" for k in range(1, 11))
    labels = [f"sort:{options},last={last}" for last in (0.25, 0.26)]
    endless = [f"sort:{options},{options},{last}" for last in "ab"]
    (rate, _), (legend, bars) = drawn(template, labels + endless, monkeypatch)
    assert [text.replace("\n", "") for text in legend[:2]] == labels and "\n" in legend[0]
    assert len(set(legend)) == 4 and len(set(bars)) == 8
    numbers = {number for text in (*legend, *bars) for number in re.findall(r"\d+\.\d*", text)}
    assert numbers == set(re.findall(r"\d+\.\d*", " ".join(labels)))
    assert all(label in rate.caption for label in endless)


def painted(name):
    image = np.zeros((160, 240, 3), np.uint8)
    tracks = lbt.Tracks.of([1, 2], [[10, 30, 110, 120], [230, -5, 330, 120]], classes=[3, 3])
    Painter({3: name}, marks_mistakes=False).draw(image, lbt.Frame(0, 0.0, image), tracks, {})
    return image.tobytes()


def test_class_names_in_a_video_are_drawn_in_their_own_letters(monkeypatch):
    install(monkeypatch, "行人車차")
    names = ["行人", "車차", "кот", "лев", "γάτα", "αρνί", "قطة", "كلب", "???", "class 3"]
    assert len(set(map(painted, names))) == len(names)


def test_a_class_name_that_no_font_has_is_drawn_as_its_number(monkeypatch, caplog):
    install(monkeypatch, "")
    assert painted("行人") == painted("class 3")
    assert "class 3 is 行人" in caplog.text
