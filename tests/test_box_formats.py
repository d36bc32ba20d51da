"""Boxes as other tools write them give what the same boxes give as MOTChallenge text."""

import json
from pathlib import Path

import numpy as np
import pytest

import lbt_harness as lbt
from helpers import as_detections, refused, sequence, walkers, write, write_rows
from lbt_harness.formats import mot
from lbt_harness.formats.box_files import BoxFile

SIZE = (640, 480)
NAMES = {1: "person", 2: "traffic light"}
ROWS = walkers(12)
ROWS[:, 7] = np.where(ROWS[:, 1] == 3, 2, 1)


def yard(folder="data/yard", size=SIZE):
    write(f"{folder}/gt/labels.txt", "person\ntraffic light\n")
    return sequence(folder, ROWS, size=size)


def lines(template, header=""):
    """`template` is filled from each of `ROWS`."""
    rows = [
        template.format(f=int(f), id=int(id), x=x, y=y, w=w, h=h, r=x + w, b=y + h, name=NAMES[label], n=int(label))
        for f, id, x, y, w, h, _, label, _ in ROWS
    ]
    return "\n".join([header, *rows])


def assert_perfect(result):
    assert result["combined"]["HOTA"] == pytest.approx(100)
    assert {name: figures["TP"] for name, figures in result["classes"].items()} == {"person": 24, "traffic light": 12}


@pytest.mark.parametrize(
    ("header", "template"),
    [
        ("", "{f},{id},{x},{y},{w},{h},0.9,{name},-1,-1"),
        ("", "{f},{id},{x},{y},{w},{h},{name}"),
        ("", "{f};{id};{name};{x};{y};{w};{h};0.9"),
        ("", '{f} {id} {x} {y} {w} {h} "{name}" 0.9'),
        ("frame,id,x,y,w,h,conf,class", "{f},{id},{x},{y},{w},{h},0.9,{name}"),
        ("frame,id,x,y,w,h,label", "{f},{id},{x},{y},{w},{h},{name}"),
        (",name,x1,y1,x2,y2,zone,track_id,frame", '0,{name},{x},{y},{r},{b},"north, by the gate",{id},{f}'),
        (
            "video\tframe\tid\tclass_name\tleft\ttop\twidth\theight",
            "#1 a b c d e f\t{f}\t{id}\t{name}\t{x}\t{y}\t{w}\t{h}",
        ),
        ("image,id,xmin,ymin,xmax,ymax,class", "C:\\yard\\img{f}.jpg,{id},{x},{y},{r},{b},{name}"),
    ],
)
def test_class_names_meet_by_name_as_results_and_as_ground_truth(header, template):
    file = write("named.csv", lines(template, header))
    assert_perfect(lbt.score(yard(), file))
    assert_perfect(lbt.score(file, file))


@pytest.mark.parametrize("template", ["{f},{name},{x},{y},{w},{h},0.9", "{f},{x},{y},{w},{h},0.9,{name}"])
def test_detections_with_names_need_no_column_of_ids(template):
    result = lbt.run(write("found.csv", lines(template)), ground_truth=yard(), tracker="kiou")
    assert_perfect(result)
    assert "no track ids" in refused("score", yard(), "found.csv")
    with pytest.raises(lbt.InputError, match="save a table with names as CSV"):
        lbt.score(yard(), result.table)


def test_a_wrong_name_counts_against_its_class():
    text = lines("{f},{id},{x},{y},{w},{h},0.9,{name}").replace("person", "Traffic Light", 2)
    classes = lbt.score(yard(), write("named.csv", text))["classes"]
    assert (classes["person"]["FN"], classes["traffic light"]["FP"]) == (2, 2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (lines("{f},{id},{x},{y},{w},{h},{n},{name}"), "line 2: column 7 could be a score or the class's number"),
        ("frame,id,class,x,y,w,h\n1,1,1,1,2,3,4\n2,1,l,1,2,3,4\n3,1,1,1,2,3,4", "line 3: column 3 is 'l'"),
        ("frame,id,class,x,y,w,h\n1,1,car,1,2,3,4\n2,1,#REF!,1,2,3,4", "line 3: '#REF!' is a spreadsheet's error"),
        ("frame,id,class,x,y,w,h\n1,1,car,1,2,3,4\n2,1,car,1,5,2,3,4", "line 3: 8 columns, where 7 are expected"),
        ("frame,id,class,x,y,w,h\n1,1,car,1,2,3,4\n2,1,car,1,2,3", "line 3: column 7 is ''"),
        ('frame,id,class,x,y,w,h\n1,1,car,1,2,3,4\n2,1,"car,1,2,3,4\n3,1,car,1,2,3,4', "line 3: a quote is not closed"),
        ("frame,id,class,cx,cy,w,h\n1,1,car,1,2,3,4", "line 1: the column 'cx' is a centre"),
        ("x_min,y_min,x_max,y_max,class_id,confidence,tracker_id\n1,2,3,4,0,0.9,1", "custom_data={'frame': n}"),
    ],
    ids=["number", "slip", "error", "long", "short", "quote", "centre", "frame"],
)
def test_a_doubtful_table_is_refused(text, cause):
    with pytest.raises(lbt.InputError) as error:
        BoxFile(write("t.csv", text)).results(mot.Extent())
    assert cause in str(error.value)


@pytest.mark.parametrize(
    ("header", "ends", "scores", "classes"),
    [
        ("active,class,name", ["0,4,Ann", "1,4,Bob"], [0, 1], ["4", "4"]),
        ("conf,class,name", ["1,4,car", "1,5,bus"], [1, 1], ["car", "bus"]),
        ("conf,class_id,class_name", ["1,0,car", "1,0,bus"], [1, 1], ["car", "bus"]),
        ("occluded,label", ["0,car", "1,CAR"], [1, 1], ["car", "car"]),
    ],
)
def test_the_columns_after_the_box(header, ends, scores, classes):
    text = f"frame,id,x,y,w,h,{header}\n1,1,1,2,3,4,{ends[0]}\n1,2,1,2,3,4,{ends[1]}"
    table = BoxFile(write("t.csv", text)).truth(mot.Extent())
    assert table.scores.tolist() == scores
    assert [table.class_names.get(label, str(label)) for label in table.classes.tolist()] == classes


def sink(path, first_frame=1, tracked=True):
    import supervision as sv

    with sv.CSVSink(path) as file:
        for frame in range(1, 13):
            rows = ROWS[ROWS[:, 0] == frame]
            detections = sv.Detections(
                np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]]).astype(np.float32),
                confidence=np.full(3, 0.9, np.float32),
                class_id=np.where(rows[:, 7] == 1, 0, 9),
                tracker_id=rows[:, 1].astype(int) if tracked else None,
                data={"class_name": np.array([NAMES[label] for label in rows[:, 7]]), "colour": np.ones((3, 3))},
            )
            file.append(detections, {"frame_index": frame - 1 + first_frame, "camera": "by the north gate"})
    return path


def test_supervisions_csv_sink():
    assert_perfect(lbt.score(yard(), sink("tracks.csv")))
    assert "--first-frame 0" in refused("score", "data", sink("zero.csv", first_frame=0))
    assert_perfect(lbt.score("data", "zero.csv", first_frame=0))

    assert "--detector public:file=boxes.csv" in refused("score", "data", sink("boxes.csv", 0, tracked=False))
    assert "public:file=boxes.csv,first_frame=0" in refused("run", "data", "--detector", "public:file=boxes.csv")
    run = lbt.run("data", detector="public:file=boxes.csv,first_frame=0", tracker="kiou")
    assert run["classes"] == lbt.run("data", tracker="kiou")["classes"]
    assert run["config"]["sequences"]["yard"]["class_names"] == {"0": "person", "9": "traffic light"}


def test_a_runs_tracks_csv_scores_as_the_run_did():
    for name in ("=1+1", "#2, o'clock"):
        yard(f"data/{name}")
    write(yard("data/empty") / "det/det.txt", "")
    for name in ("=1+1", "#2, o'clock"):
        write(f"data/{name}/det/det.txt", lines("{f},-1,{x},{y},{w},{h},0.9,{name}"))
    run = lbt.run("data", tracker="sort", stride=2, out="run")
    scored = lbt.score("data", "run/tracks.csv")
    assert (scored["sequences"], scored["classes"]) == (run["sequences"], run["classes"])

    write("copy.csv", Path("run/tracks.csv").read_text())
    assert "and none for empty" in refused("score", "data", "copy.csv", "--stride", 2)
    copied = lbt.score("data", "copy.csv", stride=2, sequence=["=1+1", "#2, o'clock"])
    assert copied["combined"]["TP"] == run["combined"]["TP"] > 0
    assert list(lbt.score("copy.csv", "copy.csv")["sequences"]) == ["#2, o'clock", "=1+1"]


def save_txt(folder, name="yard_{}", score=False, ids=True, size=SIZE, rows=ROWS):
    """As Ultralytics writes its labels."""
    for frame in np.unique(rows[:, 0]).astype(int):
        text = ""
        for _, track, x, y, w, h, _, label, _ in rows[rows[:, 0] == frame]:
            values = [label, *np.array([x + w / 2, y + h / 2, w, h]) / np.tile(size, 2)]
            if score:
                values.append(0.875)
            if ids:
                values.append(track)
            text += " ".join(f"{value:g}" for value in values) + "\n"
        write(f"{folder}/{name.format(frame)}.txt", text)
    return Path(folder)


@pytest.mark.parametrize("score", [False, True])
@pytest.mark.parametrize("ids", [False, True])
def test_ultralytics_columns(score, ids):
    rows = ROWS[ROWS[:, 0] != 5]
    file = BoxFile(save_txt("track/labels", score=score, ids=ids, rows=rows).parent)
    table = file.detections(mot.Extent(size=SIZE))
    assert np.array_equal(table.frames + 1, rows[:, 0])
    assert np.allclose(table.boxes[:, :2], rows[:, 2:4], atol=0.01)
    assert set(table.scores) == {0.875 if score else 1}
    assert file.has_ids == ids
    if ids:
        assert np.array_equal(file.results(mot.Extent(size=SIZE)).ids, rows[:, 1])
    else:
        assert "no track ids, so they are detections" in refused("score", yard(), "track")


def test_ultralytics_frames_without_ids_keep_their_scores_apart_from_ids():
    save_txt("labels", score=True)
    save_txt("labels", score=True, ids=False, rows=ROWS[:3])
    assert lbt.score(yard(), "labels")["combined"]["FN"] == 3
    write("ones/a_1.txt", "0 0.5 0.5 0.1 0.1 1\n0 0.2 0.2 0.1 0.1 1\n")
    assert not BoxFile(Path("ones")).has_ids


def test_ultralytics_videos_in_one_folder_are_told_apart():
    yard("data/cam_1")
    yard("data/cam_2")
    save_txt("labels", "cam_1_{}")
    assert "and none for cam_2" in refused("score", "data", "labels")
    assert "and none for cam_2" in refused("score", "data", "labels", "--sequence", "cam_2")
    save_txt("labels", "cam_2_{}", rows=ROWS[:-3])
    assert {name: each["FN"] for name, each in lbt.score("data", "labels")["sequences"].items()} == {
        "cam_1": 0,
        "cam_2": 3,
    }


def test_the_folder_of_an_ultralytics_run_serves_as_a_source_and_as_labels():
    save_txt("predict/labels", ids=False)
    assert lbt.run("predict", ground_truth=yard(), tracker="kiou")["combined"]["TP"] == len(ROWS)
    save_txt("track/labels")
    write("track/yard.avi", "The footage, with boxes drawn in.")
    assert lbt.score(yard(), "track", ground_truth="track")["combined"]["TP"] == len(ROWS)


def test_an_unstated_image_size_is_taken_only_if_it_is_usual_or_fits_exactly():
    folder = yard(size=None)
    assert_perfect(lbt.score(folder, save_txt("exact", size=(1242, 375))))
    noisy = ROWS.copy()
    noisy[:, 2:6] += np.random.default_rng(0).normal(0, 0.3, (len(ROWS), 4))
    stated = lbt.score(folder, save_txt("usual", rows=noisy), scale=SIZE)
    assert lbt.score(folder, "usual")["combined"] == pytest.approx(stated["combined"])
    assert "--scale WIDTH,HEIGHT" in refused("score", folder, save_txt("odd", size=(1242, 375), rows=noisy))
    assert "public:file=usual,scale=WIDTH,HEIGHT" in refused("run", folder, "--detector", "public:file=usual")


def coco(path, **changes):
    entries = [
        {"image_id": int(f), "category_id": int(label), "bbox": [x, y, w, h], "score": 0.9, "track_id": int(track)}
        for f, track, x, y, w, h, _, label, _ in ROWS[::-1]
    ]
    entries[1] |= changes
    return write(path, json.dumps(entries))


def test_coco_results():
    assert_perfect(lbt.score(yard(), coco("found.json")))
    assert lbt.score("found.json", "found.json")["combined"]["TP"] == 36
    run = lbt.run("data", detector="public:file=found.json", tracker="kiou")
    assert run["combined"] == lbt.run("data", tracker="kiou")["combined"]
    assert "entry 2: 'bbox' is [1, 2]" in refused("score", "data", coco("short.json", bbox=[1, 2]))
    assert "entry 2: 'score' has null" in refused("score", "data", coco("null.json", score=None))
    assert "entry 2: frames run to 99" in refused("score", "data", coco("late.json", image_id=99))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '{"images": []}'),
        ("a.xml", "<dataset/>"),
        ("a.txt", "Not found"),
        ("a.npy", "\x93NUMPY"),
        ("a/b.md", ""),
    ],
)
def test_any_other_file_gets_the_list_of_what_is_read(name, text):
    write(name, text)
    path = Path(name).parts[0]
    folder = yard()
    write_rows("det.txt", as_detections(ROWS))
    for command in (
        ["score", folder, path],
        ["score", path, "det.txt"],
        ["run", path],
        ["run", folder, "--ground-truth", path],
        ["run", folder, "--detector", f"public:file={path}"],
    ):
        assert "COCO results JSON" in refused(*command), command
