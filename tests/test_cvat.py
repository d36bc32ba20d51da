"""CVAT's exports, as they are downloaded."""

from pathlib import Path
from zipfile import ZipFile

import cv2
import numpy as np
import pytest

import lbt_harness as lbt
from helpers import as_results, refused, walkers, write, write_video
from lbt_harness.setup.registry import Registry
from lbt_harness.setup.sources import open_source

SIZE = "<original_size><width>64</width><height>48</height></original_size>"
LABELS = "<labels><label><name>Car</name><attributes><attribute><name>colour</name></attribute></attributes></label>"
LABELS += "<label><name>bike</name></label></labels>"


def box(frame, left, outside=0, inner="", more=""):
    corners = f'xtl="{left}" ytl="10" xbr="{left + 10}" ybr="30"'
    return f'<box frame="{frame}" keyframe="1" outside="{outside}" {corners} {more}>{inner}</box>\n'


def track(number, *shapes, label="Car", more=""):
    return f'<track id="{number}" label="{label}" {more}>\n{"".join(shapes)}</track>\n'


def frames(start=0, stop=19, step=1):
    ends = f"<start_frame>{start}</start_frame><stop_frame>{stop}</stop_frame>"
    return f"<size>{len(range(start, stop + 1, step))}</size>{ends}<frame_filter>step={step}</frame_filter>"


def export(*tracks, meta=None):
    meta = meta or f"<job>{frames()}{LABELS}</job>{SIZE}"
    return f'<?xml version="1.0" encoding="utf-8"?>\n<annotations><meta>{meta}</meta>\n{"".join(tracks)}</annotations>'


def opened(path, ground_truth=None):
    (sequence,) = open_source(Registry(), Path(path), None, ground_truth=ground_truth)[1]
    return sequence


def picture(number):
    return np.full((48, 64, 3), 10 * number, np.uint8)


def zipped(path, texts, images):
    with ZipFile(path, "w") as archive:
        for name, text in texts.items():
            archive.writestr(name, text)
        for name, number in images.items():
            archive.writestr(name, cv2.imencode(".png", picture(number))[1].tobytes())
    return Path(path)


def test_key_frames_are_interpolated_until_the_object_is_outside():
    first = track(0, box(2, 0), box(4, 10), box(6, 30, outside=1), box(9, 40))
    ignored = '<attribute name="ignored">true</attribute>'
    second = track(7, box(4, 50, inner=ignored), box(5, 50, outside=1), label="bike")
    sequence = opened(write("road.xml", export(first, second)))
    table = sequence.truth().table
    assert list(zip(table.frames, table.ids, table.boxes[:, 0], table.scores, table.classes, strict=True)) == [
        (2, 0, 0, 1, 1),
        (3, 0, 5, 1, 1),
        (4, 0, 10, 1, 1),
        (4, 7, 50, 0, 2),
        (5, 0, 20, 1, 1),
        (9, 0, 40, 1, 1),
    ]
    assert (sequence.name, sequence.length, sequence.size) == ("road", 20, (64, 48))
    assert sequence.class_names == {1: "car", 2: "bike"}


def test_other_shapes_give_the_upright_box_around_them():
    shapes = [
        box(0, 20, more='rotation="90"'),
        '<polygon frame="0" outside="0" points="1,2;9,4;5,8"/>',
        '<ellipse frame="0" outside="0" cx="10" cy="10" rx="4" ry="2" rotation="90"/>',
        '<points frame="0" outside="0" points="1,2"/>',
    ]
    table = opened(write("a.xml", export(*map(track, range(4), shapes)))).truth().table
    assert np.allclose(table.boxes, [[15, 15, 35, 25], [1, 2, 9, 8], [8, 6, 12, 14]])
    assert "'points'" in table.notes[0]


@pytest.mark.parametrize("step", [1, 3])
def test_only_a_jobs_frames_are_scored(step):
    meta = f"<job>{frames(20, 50, step)}{LABELS}</job>"
    write("job.xml", export(track(0, box(20, 20), box(44, 44), box(47, 47, outside=1)), meta=meta))
    results = [(frame + 1, 1, frame, 10, 10, 20) for frame in range(100)]
    result = lbt.score("job.xml", np.array(results))
    assert (result["combined"]["TP"], result["combined"]["FN"]) == (len(range(20, 47, step)), 0)
    assert result["combined"]["FP"] == len(range(47, 51, step))


def test_a_projects_tasks_are_sequences():
    tasks = "".join(f"<task><id>{k}</id><name>cam{k}.mp4</name>{frames(stop=9)}{SIZE}</task>" for k in (4, 5))
    tracks = [track(0, box(3, 0), more='task_id="4"'), track(1, box(12, 0), more='task_id="5"')]
    write("all.xml", export(*tracks, meta=f"<project><name>p</name><tasks>{tasks}</tasks>{LABELS}</project>"))
    sequences = open_source(Registry(), Path("all.xml"), None)[1]
    assert {each.name: each.truth().table.frames.tolist() for each in sequences} == {"cam4.mp4": [3], "cam5.mp4": [2]}
    video = write_video("cam5.mp4", [picture(0)] * 10)
    assert opened(video, Path("all.xml")).truth().table.frames.tolist() == [2]


@pytest.mark.parametrize("start", [0, 1, 6])
@pytest.mark.parametrize("kind", ["xml", "mot", "unpacked"])
def test_each_label_of_an_archive_meets_its_image(kind, start):
    """The last frame has no label, so that the labels would fit the images one frame off as well."""
    indices = range(start, start + 5)
    if kind == "mot":
        rows = "".join(f"{index + 1},1,{index},10,10,20,1,2,1.0\n" for index in indices[:-1])
        texts = {"gt/gt.txt": rows, "gt/labels.txt": "car\nbike"}
        images = {f"img1/{index + 1:06d}.PNG": index for index in indices}
    else:
        shapes = [box(index, index) for index in indices[:-1]]
        meta = f"<job>{frames(start, start + 4)}{LABELS}</job>{SIZE}"
        texts = {"annotations.xml": export(track(0, *shapes, label="bike"), meta=meta)}
        images = {f"images/frame_{index:06d}.PNG": index for index in indices}
    source = zipped("job.zip", texts | {"__MACOSX/gt/._gt.txt": ""}, images)
    if kind == "unpacked":
        ZipFile(source).extractall("job")
        source = Path("job")
    sequence = opened(source)
    table = sequence.truth().table
    assert [image[0, 0, 0] / 10 for image in sequence.images(table.frames)] == table.boxes[:, 0].tolist()
    assert (sequence.name, sequence.start, sequence.length) == ("job", start, start + 5)
    assert [sequence.class_names[label] for label in set(table.classes)] == ["bike"]
    assert lbt.score(source, "job.zip")["combined"]["TP"] == 4

    by_image = "".join(f"{Path(name).name},1,{index},10,10,20\n" for name, index in images.items())
    write("named.csv", "image,id,x,y,w,h\n" + by_image)
    assert lbt.score(source, "named.csv", unlabelled="skip")["combined"]["LocA"] == pytest.approx(100)


def test_the_video_beside_an_export_gives_its_frames_if_it_has_the_size_that_was_labelled():
    write("task/annotations.xml", export(track(0, box(0, 0), box(19, 19))))
    write_video("task/road.mp4", [picture(number) for number in range(20)], fps=10)
    sequence = opened("task")
    assert (sequence.name, sequence.fps, sequence.has_images) == ("road", 10, True)

    write_video("large.mp4", [np.zeros((96, 128, 3), np.uint8)] * 20)
    command = ["run", "large.mp4", "--ground-truth", "task/annotations.xml", "--detector", "truth"]
    assert "--dataset cvat:truth_scale=2,2" in refused(*command)
    options = {"ground_truth": "task/annotations.xml", "detector": "truth", "tracker": "kiou"}
    assert lbt.run("large.mp4", dataset="cvat:truth_scale=2,2", **options).tracks["large"].boxes[0, 3] == 60


@pytest.mark.parametrize("place", ["task/annotations.xml", "task/gt/annotations.xml"])
def test_an_export_meets_the_video_and_the_detections_beside_it(place):
    write(place, export(track(0, box(0, 0), box(19, 19))))
    write_video("task/road.mp4", [picture(number) for number in range(20)], fps=10)
    write("task/det/det.txt", "".join(f"{index + 1},-1,{index},10,10,20,0.9\n" for index in range(20)))
    assert opened("task").detector == "public"
    assert lbt.run("task", tracker="kiou")["combined"]["TP"] == 20


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (export('<image id="0" name="a.jpg"/>'), "line 3: this is CVAT's format for images"),
        (export(track(0, box(25, 0))), "line 4: frame 25 is not among the frames 0 to 19"),
        (export(track(0, box(1, 0), box(1, 5))), "line 5: id 0 stands twice"),
        (export(track(0, box(1, 0).replace('xtl="0"', 'xtl=""'))), "line 4: <box> needs a number as 'xtl'"),
        (export(track(0, box(1, 0)))[:-9], "line 6: "),
        (export(*(track(k, box(0, 0), box(9e6, 0)) for k in (1, 2)), meta=" "), "boxes is past the limit"),
    ],
    ids=["images", "beyond", "twice", "empty", "cut", "huge"],
)
def test_a_bad_export_is_named(text, cause):
    assert cause in refused("score", write("a.xml", text), "a.xml")


def test_a_damaged_archive_is_named():
    whole = zipped("a.zip", {"annotations.xml": export(track(0, box(1, 0)))}, {}).read_bytes()
    Path("cut.zip").write_bytes(whole[:100])
    assert "cut.zip cannot be read as a zip file" in refused("run", "cut.zip")
    Path("spoilt.zip").write_bytes(whole.replace(b'xtl="0"', b'xtl="1"'))
    assert "cannot read spoilt.zip/annotations.xml" in refused("run", "spoilt.zip")


def test_a_real_export_that_is_labelled_in_part(data):
    truth = opened(data / "CVAT").truth().table
    assert (len(truth), len(set(truth.ids)), len(set(truth.frames))) == (10_046, 19, 1091)
    labelled = np.column_stack(
        [truth.frames + 1, truth.ids, truth.boxes[:, :2], truth.boxes[:, 2:] - truth.boxes[:, :2]]
    )
    between = as_results(walkers(1090)[120:])[:, :6]
    results = np.vstack([labelled, between])
    with pytest.raises(lbt.InputError, match=r"1050 frames in their gaps.*--unlabelled skip"):
        lbt.score(data / "CVAT", results)
    assert lbt.score(data / "CVAT", results, unlabelled="skip")["combined"]["HOTA"] == pytest.approx(100)
