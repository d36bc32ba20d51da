"""Everything that can change a stored answer is in its key, and little else."""

import importlib
import json
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
import pytest

import lbt_harness as lbt
from helpers import ROOT, as_detections, cli, process, sequence, walkers, write, write_rows
from lbt_harness.digests import files_digest
from lbt_harness.digests.code import Code
from lbt_harness.digests.objects import object_digest
from lbt_harness.files import cache_folder
from lbt_harness.setup.registry import Registry
from lbt_harness.studies.grid import Grid
from lbt_harness.studies.keying import Keys
from lbt_harness.studies.plan import Plan
from lbt_harness.studies.store import Store


@pytest.fixture(autouse=True)
def isolated(monkeypatch):
    """Python writes bytecode, studies write no report, and modules that a test imports go with it."""
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("lbt_harness.studies.studying.write_report", lambda *arguments: None)
    folder = str(Path.cwd())
    yield
    for name, module in list(sys.modules.items()):
        if folder in str(getattr(module, "__dict__", {}).get("__file__")):
            del sys.modules[name]


def swap(path, old, new):
    """An edit that keeps the file's size and its time of modification."""
    path, before = Path(path), Path(path).stat()
    assert len(old) == len(new) and old.encode() in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def filmed(folder="data/walk", frames=4):
    (sequence(folder, walkers(frames, 1)) / "img1").mkdir()
    for number in range(1, frames + 1):
        cv2.imwrite(f"{folder}/img1/{number:06d}.bmp", np.full((90, 90, 3), 64 + number, np.uint8))
    return folder


def study(source="data", **options):
    result = lbt.study(source, out="out", **{"jobs": 1} | options)
    assert result["failures"] == []
    return result


def lefts(result):
    """For each run, how far its first box lies from the truth."""
    cells = [run["config"]["sequences"]["walk"]["cell"] for run in result["runs"]]
    return [Store(Path("out")).tracks(cell).boxes[0, 0] - 22.5 for cell in cells]


def keys_of(source="data", **options):
    grid = Grid(Plan.parse({"source": source, **options}, "study"))
    keys = Keys(grid, remote=False)
    return [cell.key for run in grid.runs for cell in keys.cells(run)]


def tracker(name, shift, top="", inside="pass", base="lbt.Tracker"):
    return write(
        f"{name}.py",
        f"""
        import functools, importlib, json, pathlib, sys, lbt_harness as lbt
        {top}
        class Mine({base}):
            def update(self, detections, frame):
                {inside}
                return lbt.Tracks.of(range(len(detections)), detections.boxes + {shift})
        @lbt.hookimpl
        def register_trackers(register):
            register({name!r}, Mine)
        """,
    )


def detector(shift, top="", inside="pass"):
    return write(
        "finder.py",
        f"""
        import json, pathlib, lbt_harness as lbt
        {top}
        class Finder(lbt.Detector):
            needs, fingerprint = frozenset({{"images"}}), "weights"
            def detect(self, frames):
                {inside}
                return [lbt.Detections.of([(22.5 + {shift}, 10, 60, 70)]) for frame in frames]
        @lbt.hookimpl
        def register_detectors(register):
            register("finder", Finder)
        """,
    )


def detect(**options):
    """The detector's shift, and whether it came from the cache."""
    result = lbt.run("data", **{"plugin": "finder.py", "detector": "finder", "tracker": "sort"} | options)
    return result.tracks["walk"].boxes[0, 0] - 22.5, result["timing"]["replayed"]


def test_files_that_native_code_opens_are_keyed():
    sequence(truth=walkers(4, 1))
    by_option = """
        import cv2, numpy as np, lbt_harness as lbt
        class Mine(lbt.Tracker):
            class Options(lbt.Options):
                mask: str = ""
            def update(self, detections, frame):
                return lbt.Tracks.of([1], detections.boxes + cv2.imread(self.options.mask)[0, 0, 0])
        @lbt.hookimpl
        def register_trackers(register):
            register("by_option", Mine)
    """
    files = [
        write("by_option.py", by_option),
        tracker("in_source", "cv2.imread(f'{HERE}/mask.tif')[0, 0, 0]", "import cv2; HERE = pathlib.Path.cwd()"),
        tracker("mapped", "numpy.memmap('shift' + '.raw')[0]", "import numpy"),
    ]
    for shift in (1, 2):
        for name in ("mask.ppm", "mask.tif"):
            cv2.imwrite(name, np.full((2, 2, 3), shift, np.uint8))
        Path("shift.raw").write_bytes(bytes([shift]))
        assert lefts(study(plugin=files, tracker=["by_option:mask=mask.ppm", "in_source", "mapped"])) == [shift] * 3


def test_a_cell_follows_every_way_for_a_plugin_to_get_a_value():
    sequence(truth=walkers(4, 1))
    sys.path.append(str(Path("elsewhere").absolute()))
    sources = ["conf", "deeper", "lazy", "pack/inner/leaf", "elsewhere/far", "named", "hidden/late", "parent"]
    edited = [write(f"{name}.py", "SHIFT = 1\n") for name in sources]
    edited += [write(name, '{"SHIFT": 1}') for name in ("early.json", "once.json")]
    write("middle.py", "from deeper import SHIFT\n")
    write("pack/__init__.py", "from .inner import leaf\n")
    write("parent.py", "import lbt_harness as lbt\nclass Base(lbt.Tracker):\n    SHIFT = 1\n")
    read = "json.loads(pathlib.Path({!r}).read_text())['SHIFT']".format
    files = [
        tracker("constant", "SHIFT", "from conf import SHIFT"),
        tracker("transitive", "middle.SHIFT", "import middle"),
        tracker("in_function", "SHIFT", inside="from lazy import SHIFT"),
        tracker("in_package", "pack.leaf.SHIFT", "import pack"),
        tracker("on_path", "SHIFT", "from far import SHIFT"),
        tracker("by_name", "importlib.import_module('na' + 'med').SHIFT"),
        tracker("own_path", "late.SHIFT", inside="sys.path.append('hidden'); import late"),
        tracker("inherited", "self.SHIFT", "from parent import Base", base="Base"),
        tracker("data_at_import", "SHIFT", f"SHIFT = {read('early.json')}"),
        tracker("data_once", "shift()", f"shift = functools.cache(lambda: {read('once.json')})"),
    ]
    options = {"plugin": files, "tracker": [*(file.stem for file in files), "sort"], "stride": [1, 2]}
    assert lefts(study(**options))[:20] == [1] * 20
    assert study(**options).cells_run == 0
    for file in edited:
        swap(file, " 1", " 2")
    result = study(**options)
    assert lefts(result)[:20] == [2] * 20 and result.cells_run == 20


def test_variants_rerun_for_their_own_files_alone():
    sequence(truth=walkers(4, 1))
    options = "Options = type('Options', (lbt.Options,), {'__annotations__': {'file': str}, '__module__': __name__})"
    file = tracker("mine", "int(pathlib.Path(self.options.file).read_text())", f"{options}; Base = lbt.Tracker")
    file.write_text(file.read_text().replace("(lbt.Tracker):", "(lbt.Tracker):\n    Options = Options"))
    write("one", "1"), write("two", "2")
    grid = {"plugin": file, "tracker": ["mine:file=one", "mine:file=two"]}
    study(**grid)
    write("one", "3")
    result = study(**grid)
    assert (lefts(result), result.cells_run) == ([3, 2], 1)


def test_a_class_from_python_counts_by_its_values_and_by_its_file():
    sequence(truth=walkers(4, 1))

    def shifted(shift):
        class Mine(lbt.Tracker):
            def update(self, detections, frame):
                return lbt.Tracks.of(range(len(detections)), detections.boxes + shift["x"])

        return Mine

    assert (
        keys_of(tracker=shifted({"x": 1})) == keys_of(tracker=shifted({"x": 1})) != keys_of(tracker=shifted({"x": 2}))
    )
    with pytest.raises(lbt.UsageError, match="two different trackers are labelled 'Mine'"):
        keys_of(tracker=[shifted({"x": 1}), shifted({"x": 2})])

    sys.path.append(str(Path.cwd()))
    file = tracker("imported", 1)
    imported = importlib.import_module("imported").Mine
    before = keys_of(tracker=imported)
    swap(file, "+ 1", "+ 2")
    assert keys_of(tracker=imported) != before
    assert lefts(study(tracker=[imported, {"name": shifted({"x": 3}), "label": "made"}])) == [2, 3]


def test_a_workers_cache_tells_apart_classes_that_were_sent_to_it():
    filmed()

    def finder(shift):
        class Finder(lbt.Detector):
            needs = frozenset({"images"})

            def detect(self, frames):
                left = 22.5 + float(shift) + cv2.imread("mask.png")[0, 0, 0]
                return [lbt.Detections.of([(left, 10, 60, 70)]) for _ in frames]

        return Finder

    detectors = [{"name": finder(Fraction(shift)), "label": str(shift)} for shift in (1, 2)]
    for mask in (0, 10):
        cv2.imwrite("mask.png", np.full((2, 2), mask, np.uint8))
        assert lefts(study(detector=detectors, tracker="sort")) == [1 + mask, 2 + mask]


def test_a_class_from_exec_counts_by_its_code():
    def digest(shift):
        exec(f"class Mine(lbt.Tracker):\n    def update(self, boxes): return boxes + {shift}", names := {"lbt": lbt})
        return object_digest(names["Mine"])

    assert digest(1) == digest(1) != digest(2)


def test_a_class_without_a_file_resumes_until_a_variable_of_its_notebook_changes():
    filmed()
    script = """
import lbt_harness as lbt, lbt_harness.studies.studying
lbt_harness.studies.studying.write_report = lambda *arguments: None
class Finder(lbt.Detector):
    needs = frozenset({"images"})
    def detect(self, frames):
        return [lbt.Detections.of([(22.5 + 2 * frame.index + SHIFT, 10, 60, 70)]) for frame in frames]
for SHIFT in (0, 0, 50):
    result = lbt.study("data", detector=Finder, tracker="sort", out="out")
    print(result.cells_run, result["runs"][0]["combined"]["TP"])
"""
    assert process(sys.executable, "-c", script).stdout.split("\n") == ["1 4", "0 4", "1 0", ""]


@pytest.mark.parametrize(
    ("file", "text", "parts"),
    [
        ("conf.py", "SHIFT = 1", ("SHIFT", "from conf import SHIFT")),
        ("sub/conf.py", "SHIFT = 1", ("conf.SHIFT", "", "from sub import conf")),
        ("conf.json", "[ 1]", ("json.loads(pathlib.Path('conf.json').read_text())[0]",)),
    ],
)
def test_cached_detections_follow_an_edit_within_one_process(file, text, parts):
    filmed(), write(file, text), detector(*parts)
    assert [detect(), detect()] == [(1, False), (1, True)]
    swap(file, " 1", " 2")
    assert [detect(), detect()] == [(2, False), (2, True)]


def test_a_picture_that_opencv_opens_counts_since_the_source_names_it():
    filmed(), Path("masks").mkdir()
    detector("cv2.imread(str(pathlib.Path(__file__).parent / 'masks' / 'road.png'))[0, 0, 0]", "import cv2")
    for shift in (1, 2):
        cv2.imwrite("masks/road.png", np.full((2, 2), shift, np.uint8))
        assert [detect(), detect()] == [(shift, False), (shift, True)]


def test_what_a_class_is_given_counts_and_what_it_fills_does_not():
    import torch

    def digest(index=0, bias=0.0, calls=0):
        counts, network = {"calls": calls}, torch.nn.Linear(1, 1)
        torch.nn.init.zeros_(network.weight), torch.nn.init.constant_(network.bias, bias)

        class Mine:
            def update(self, boxes):
                counts["calls"] += 1
                boxes[1 + index] = network(boxes)

        return object_digest(Mine)

    assert digest() == digest(calls=5) and len({digest(), digest(index=1), digest(bias=1.0)}) == 3


def test_a_copy_of_a_plugin_reads_its_own_files():
    filmed()
    for shift in (1, 2):
        write(f"copy{shift}/shift", str(shift))
        detector("int(pathlib.Path(__file__).with_name('shift').read_text())").rename(f"copy{shift}/finder.py")
    assert [detect(plugin=f"copy{shift}/finder.py") for shift in (1, 2)] == [(1, False), (2, False)]


def test_what_a_plugin_writes_is_no_input():
    filmed(), write("count", "")
    detector(0, inside="count = pathlib.Path('count'); count.write_text(count.read_text() + '.')")
    assert [detect(), detect()] == [(0, False), (0, True)]


def test_a_librarys_version_and_the_device_are_in_both_keys(monkeypatch):
    def install(name, version, requires=""):
        shutil.rmtree(f"site/{name}-1.dist-info", ignore_errors=True)
        write(f"site/{name}_module.py", "")
        write(f"site/{name}-{version}.dist-info/METADATA", f"Name: {name}\nVersion: {version}\n{requires}")
        write(f"site/{name}-{version}.dist-info/RECORD", f"{name}_module.py,,\n")

    filmed(), install("model", 1, "Requires-Dist: backend>=1\n"), install("backend", 1), install("unused", 1)
    sys.path.append(str(Path("site").absolute()))
    detector(0, "import model_module", "self.context.device")
    grid = {"plugin": "finder.py", "detector": ["finder", "public"], "tracker": "sort"}
    before = keys_of(**grid)
    detect(), install("unused", 2)
    assert detect()[1] and keys_of(**grid) == before
    install("backend", 2)
    assert not detect()[1] and [old == new for old, new in zip(before, keys_of(**grid), strict=True)] == [False, True]

    study(**grid, device="cpu")
    grid = Grid(Plan.parse(grid | {"source": "data"}, "study"))
    for device, kept in (("cpu", True), ("mps", False)):
        monkeypatch.setattr("lbt_harness.setup.keys.rule.resolve_device", lambda _, device=device: device)
        detect(device="cpu") if kept else None
        keys = Keys(grid, remote=False)
        stored = [bool(keys.stored(keys.cells(run)[0], Store(Path("out")))) for run in grid.runs]
        assert (detect()[1], stored) == (kept, [kept, True])


def test_nested_plugins_are_keyed_though_they_are_built_once():
    filmed()
    write(
        "nested.py",
        """
        import pathlib, lbt_harness as lbt
        class Outer(lbt.Detector):
            needs, fingerprint = frozenset({"images"}), "outer"
            def detect(self, frames):
                inner = self.context.once("inner", lambda: self.context.build("detector", "inner:model=shift.bin"))
                return inner.detect(frames)
        class Inner(lbt.Detector):
            class Options(lbt.Options):
                model: pathlib.Path
            def detect(self, frames):
                return [lbt.Detections.of([(22.5 + self.options.model.stat().st_size, 10, 60, 70)]) for _ in frames]
        @lbt.hookimpl
        def register_detectors(register):
            register("outer", Outer), register("inner", Inner)
        """,
    )
    grid = {"plugin": "nested.py", "detector": "outer", "tracker": "sort", "stride": [1, 2], "cache": False}
    for shift in (1, 2):
        write("shift.bin", "." * shift)
        assert lefts(study(**grid)) == [shift, shift]
        assert [detect(plugin="nested.py", detector="outer") for _ in range(2)] == [(shift, False), (shift, True)]


def test_the_weights_of_a_crops_detector_are_keyed():
    shutil.copy(ROOT / "plugins/lbt_plugins/detectors/centernet/weights.safetensors", "mine.safetensors")
    filmed()
    grid = {"localizer": ["crop:detector=centernet:weights=mine.safetensors", "coast"], "lbt": 1, "tracker": "sort"}
    assert [study(**grid).cells_run for _ in range(2)] == [2, 0]
    swap("mine.safetensors", "person", "people")
    assert study(**grid).cells_run == 1


def test_a_hub_model_counts_by_its_downloaded_revision(monkeypatch):
    from lbt_harness.setup import keys

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(Path("hub").absolute()))
    for revision in "ab":
        write(f"hub/models--me--mine/snapshots/{revision}/config.json", "{}")
        write(f"hub/models--me--mine/snapshots/{revision}/model.safetensors", revision)
    write("hub/models--me--mine/refs/main", "a")
    registry = Registry()
    evidence = keys.declared([registry.choose("detector", "hf:model=me/mine")], "cpu")
    assert keys.Present(registry.entry, "cpu").agrees(evidence)
    write("hub/models--me--mine/refs/main", "b")
    assert not keys.Present(registry.entry, "cpu").agrees(evidence)


def test_cells_follow_the_data_that_they_read_and_no_other():
    filmed(), detector("frame.image[0, 0, 0]")
    grid = {"plugin": "finder.py", "tracker": "sort", "detector": ["public", "finder"]}
    study(**grid)
    write_rows("data/walk/det/other.txt", as_detections(walkers(2, 1))), write("data/walk/det/notes.md", "")
    shutil.copytree("data", "copy", copy_function=shutil.copy)
    labelled = study("copy", **grid | {"detector": ["public:label=Theirs", "finder"], "jobs": 2, "device": "cpu"})
    assert labelled.cells_run == 0
    assert labelled["runs"][0]["config"]["sequences"]["walk"]["detector"]["label"] == "Theirs"
    swap("data/walk/img1/000002.bmp", "BBB", "CCC")
    assert study(**grid).cells_run == 1

    for file, old, new, kept in [
        ("det/det.txt", "0.9", "0.8", [False, True]),
        ("gt/gt.txt", "22.5", "21.5", [False, False]),
        ("seqinfo.ini", "Rate=10", "Rate=20", [False, False]),
        ("gt/labels.txt", "cat", "dog", [False, False]),
    ]:
        write("data/walk/gt/labels.txt", "cat")
        before = keys_of(**grid)
        swap(f"data/walk/{file}", old, new)
        assert [one == other for one, other in zip(before, keys_of(**grid), strict=True)] == kept, file


def test_a_cell_maps_scores_as_a_run_does_by_all_of_the_sources_files():
    def detections(name, highest):
        scores = np.random.default_rng(0).uniform(-1, highest, 90)
        sequence(f"data/{name}", detections=as_detections(walkers(), scores))

    detections("walk", 3)
    for highest in (2, 9):
        detections("other", highest)
        result = study(tracker="bytetrack", sequence="walk")
        cell = Store(Path("out")).tracks(result["runs"][0]["config"]["sequences"]["walk"]["cell"])
        run = lbt.run("data", tracker="bytetrack", sequence="walk").tracks["walk"]
        assert result.cells_run == 1 and len(cell) and np.array_equal(cell.scores, run.scores)


def test_a_plugin_that_looks_further_into_a_sequence_depends_on_all_its_files():
    sequence()
    file = tracker("mine", "len(self.context.sequence.files())")
    assert [study(plugin=file, tracker="mine").cells_run for _ in range(2)] == [1, 0]
    write("data/walk/det/another.txt", "")
    assert study(plugin=file, tracker="mine").cells_run == 1


def test_what_a_detector_notes_is_replayed_with_its_boxes():
    filmed(), detector(0, inside="self.context.notes['full'] = True")
    for replayed in (False, True):
        result = lbt.run("data", plugin="finder.py", detector="finder", tracker="sort")
        assert result["timing"]["replayed"] == replayed and result["config"]["sequences"]["walk"]["full"]


def test_a_replayed_detectors_fingerprint_is_keyed(monkeypatch):
    sequence()

    class Replayed(lbt.Detector):
        replayed = True

        def __init__(self, options, context):
            self.fingerprint = os.getenv("MAPPING")

    before = keys_of(detector=Replayed)
    assert keys_of(detector=Replayed) == before
    monkeypatch.setenv("MAPPING", "by rank")
    assert keys_of(detector=Replayed) != before


def test_a_data_set_plugins_modules_and_pictures_are_keyed():
    write("brightness", "1"), write("conf.py", "FPS = 10"), detector("frame.image[0, 0, 0]")
    write(
        "mine.py",
        """
        import pathlib, numpy as np, lbt_harness as lbt
        class Walk(lbt.Sequence):
            name, length, fps, has_images = "walk", 2, 10, True
            def images(self, indices):
                import conf
                for _ in indices:
                    yield np.full((90, 90, 3), int(pathlib.Path("brightness").read_text()), np.uint8)
            def truth(self):
                return lbt.Truth(lbt.Table.stack([(0, lbt.Tracks.of([1], [(22.5, 10, 60, 70)]))]))
        class Mine(lbt.Dataset):
            def sequences(self, source):
                return [Walk()]
        @lbt.hookimpl
        def register_datasets(register):
            register("mine", Mine)
        """,
    )
    grid = {"plugin": ["mine.py", "finder.py"], "dataset": "mine", "detector": "finder", "tracker": "sort"}
    assert lefts(study(None, **grid)) == [1] and study(None, **grid).cells_run == 0
    swap("brightness", "1", "2")
    assert lefts(study(None, **grid)) == [2]
    before = keys_of(None, **grid)
    swap("conf.py", "10", "20")
    assert keys_of(None, **grid) != before


def test_a_commands_script_counts_with_what_it_imports():
    sequence(), write("tool/main.py", "import pack"), write("tool/pack/__init__.py", "import pack.helper")
    write("tool/pack/helper.py", "X = 1")
    spec = {"name": "command", "args": [sys.executable, "tool/main.py"]}
    before = keys_of(tracker=spec)
    swap("tool/pack/helper.py", "1", "2")
    assert keys_of(tracker=spec) != before


def test_built_in_code_is_keyed_by_what_it_uses():
    def names(code):
        return {file.relative_to(ROOT).as_posix() for file in code.sources}

    registry = Registry()
    harness = names(Code.of([ROOT / "lbt_harness/studies/bench.py"]))
    assert {
        "lbt_harness/pipeline/between/fusion.py",
        "lbt_harness/kit/gaps.py",
        "lbt_harness/scoring/protocol.py",
    } <= harness
    assert not any("report" in name or "cli" in name or "lbt_plugins" in name for name in harness)
    hf, sort = registry.entry("detector", "hf").code, registry.entry("tracker", "sort").code
    assert not any("trackers" in name for name in names(hf)) and not any("kiou" in name for name in names(sort))
    assert {"torch", "transformers"} <= hf.imported and hf.uses_device and not sort.uses_device
    assert [file.parent.name for file in registry.entry("localizer", "siamese").code.named_files] == ["siamese"]


def test_large_files_count_by_content_though_it_is_remembered():
    Path("large").write_bytes(b"a" + bytes(11_000_000))
    first = files_digest([Path("large")])
    for note in (cache_folder() / "digests").iterdir():
        note.write_text(first[:9])
    assert files_digest([Path("large")]) == first
    swap("large", "a", "b")
    assert files_digest([Path("large")]) != first


def change_entries(statement):
    def change(file):
        with closing(sqlite3.connect(file, isolation_level=None)) as connection:
            connection.executescript(statement)

    return change


DAMAGE = {
    "truncated": lambda file: file.write_bytes(file.read_bytes()[:-5000]),
    "zeroed": lambda file: file.write_bytes(file.read_bytes()[:4096].ljust(file.stat().st_size, b"\0")),
    "no database": lambda file: file.write_text("no database " * 99),
    "another schema": change_entries(
        "DROP TABLE answers; CREATE TABLE answers (plugin, input, label, seconds, arrays)"
    ),
    "truncated entry": change_entries("UPDATE answers SET arrays = substr(arrays, 1, 40)"),
    "foreign entry": change_entries("UPDATE answers SET arrays = 'text', seconds = 'some', label = NULL"),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_cache_is_rebuilt_listed_and_cleared(damage):
    filmed(), detector(3), detect()
    damage(cache_folder() / "answers.sqlite")
    assert [detect(), detect()] == [(3, False), (3, True)]
    damage(cache_folder() / "answers.sqlite")
    cli("cache", "list"), detect()
    damage(cache_folder() / "answers.sqlite")
    assert "finder" not in cli("cache", "clear").stdout and detect() == (3, False)


def test_damaged_cells_are_run_again():
    sequence()
    first = study(tracker="sort", stride=[1, 2, 3, 4, 5])
    cut, flipped, renamed, misspelt, whole = sorted(Path("out/cells").iterdir())
    cut.write_bytes(cut.read_bytes()[:-9])
    flipped.write_bytes(flipped.read_bytes()[:-1] + b"\x07")
    shutil.copy(whole, renamed)
    swap(misspelt, "late", "lute")
    again = study(tracker="sort", stride=[1, 2, 3, 4, 5])
    assert again.cells_run == 4
    assert json.dumps([run["combined"] for run in again["runs"]]) == json.dumps([r["combined"] for r in first["runs"]])
