"""Third parties: files, packages, their faults, and external programs."""

import json
import shutil
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

import lbt_harness as lbt
from helpers import HARNESS, ROOT, as_results, cli, cli_json, process, sequence, walkers, write, write_rows
from lbt_harness import testing

TRACKERS = "lapse sort kiou bytetrack deepsort centertrack trades fairmot gsdt transtrack"
OTHERS = "siamese flow coast crop centernet camera localizer demo"


def plugin(body="return lbt.Tracks.of()", name="mine", hook="register_trackers", extra="pass"):
    return f"""
        import itertools, numpy as np, lbt_harness as lbt
        COUNTER = itertools.count(1)

        class Mine(lbt.Tracker):
            {extra}
            def update(self, detections, frame):
                {body}

        @lbt.hookimpl
        def {hook}(register):
            register({name!r}, Mine)
    """


def install(monkeypatch, package, source):
    module = f"{package}_{Path.cwd().name}".replace("-", "_")
    write(f"site/{module}.py", source)
    write(f"site/{module}-1.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {package}\nVersion: 1\n")
    write(f"site/{module}-1.dist-info/entry_points.txt", f"[lbt_harness]\nit = {module}\n")
    monkeypatch.syspath_prepend(Path("site").absolute())


@pytest.mark.parametrize("name", [*TRACKERS.split(), *OTHERS.split()])
def test_built_ins_conform(name):
    testing.assert_conforms(name)


@pytest.mark.parametrize(
    ("body", "failed"),
    [
        ("return lbt.Tracks.of([1], detections.boxes[[0]])", "empty frames"),
        ("return lbt.Tracks.of([1] * len(detections), detections.boxes)", "unique ids"),
        ("return lbt.Tracks.of(np.arange(len(detections)), detections.boxes + np.random.rand())", "determinism"),
        (
            "return lbt.Tracks.of([vars(self).setdefault('id', next(COUNTER))], [(0, 0, 9, 9)])",
            "no shared state",
        ),
        ("assert (detections.boxes >= 0).all() or len(detections) > 20; return lbt.Tracks.of()", "degenerate boxes"),
        ("return lbt.Tracks.of()", "LBT"),
    ],
)
def test_each_check_catches_its_fault(body, failed):
    assert cli_json("plugins", "check", "mine", "--plugin", write("mine.py", plugin(body)), code=1)[failed]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("lbt.Tracks.of([7, 7], detections.boxes[:2])", "id 7 twice"),
        ("lbt.Tracks.of([1], [(0, 0, np.nan, 9)])", "NaN"),
        ("lbt.Tracks.of([1], [(0, 0, 9)])", "shape (1, 3)"),
        ("lbt.Tracks.of([1, 2], [(0, 0, 9, 9)])", "1 boxes, but ids"),
        ("detections.boxes", "returned ndarray"),
        ("1 / 0", "ZeroDivisionError"),
    ],
)
def test_bad_output_names_plugin_sequence_and_frame(body, cause):
    file = write("mine.py", plugin(f"return {body} if frame.index == 4 else lbt.Tracks.of()"))
    message = cli("run", sequence(), "--plugin", file, "--tracker", "mine", "--out", "out", code=1).stderr
    assert "tracker 'mine', walk, frame 5" in message and cause in message and not Path("out").exists()


def test_unconfirmed_ids_are_never_written_and_prints_stay_off_the_json():
    file = write("mine.py", plugin("print('hi'); return lbt.Tracks.of([-1, -1, 5], detections.boxes)"))
    assert cli_json("run", sequence(), "--plugin", file, "--tracker", "mine")["combined"]["TP"] == 30


def test_a_package_that_fails_to_import_stops_nothing_else(monkeypatch):
    install(monkeypatch, "broken-package", "import no_such_library")
    assert lbt.run(sequence())["combined"]["MOTA"] > 90
    assert "broken-package failed to import: ModuleNotFoundError" in cli("plugins").stderr
    assert "broken-package" in cli("run", sequence(), "--tracker", "its", code=2).stderr


@pytest.mark.parametrize(
    ("source", "name", "cause"),
    [
        (plugin(name="sort"), "sort", "registered by both"),
        (plugin(hook="register_tracker"), "mine", "did you mean 'register_trackers'"),
        (plugin(extra="contract = 99"), "mine", "contract 99"),
    ],
    ids=["duplicate", "hook", "contract"],
)
def test_a_broken_rule_is_an_error_that_names_the_package(monkeypatch, source, name, cause):
    message = cli("run", sequence(), "--plugin", write("local.py", source), "--tracker", name, code=1).stderr
    assert "local.py" in message and cause in message
    install(monkeypatch, "rude-package", source)
    message = cli("plugins", code=1).stderr
    assert "rude-package" in message and cause in message
    with pytest.raises(lbt.HarnessError, match="rude-package"):
        lbt.run(sequence(), tracker=name)


def pip_install(*folders):
    process(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--no-compile",
        "--target",
        "site",
        *folders,
    )
    return str(Path("site").absolute())


def test_the_example_packages_install_conform_and_run_in_workers():
    site, names = (
        pip_install(ROOT / "plugins/tutorial", ROOT / "plugins/roboflow"),
        ["nearest", "ocsort", "botsort", "cbiou"],
    )
    process(
        sys.executable,
        "-c",
        f"from lbt_harness import testing; list(map(testing.assert_conforms, {names}))",
        PYTHONPATH=site,
    )
    trackers = [f"--tracker={name}" for name in names]
    done = process(
        *HARNESS,
        "study",
        sequence(),
        *trackers,
        "--lbt",
        "d=0,3",
        "--localizer",
        "coast",
        "--out",
        "out",
        "--json",
        PYTHONPATH=site,
    )
    runs = json.loads(done.stdout)["runs"]
    assert {run["config"]["tracker"]["package"] for run in runs} == {"lbt-harness-tutorial", "lbt-harness-roboflow"}
    assert len(runs) == 8 and all(run["combined"]["MOTA"] > 80 for run in runs)


def test_the_wheel_holds_all_that_the_demo_needs_and_says_when_it_compiles():
    site = pip_install(ROOT)
    assert {path.name for path in Path(site).iterdir() if "-" not in path.name} == {
        "bin",
        "lbt_harness",
        "lbt_plugins",
        "lbt_datasets",
    }
    for package in list(Path(site).rglob("*/__init__.py")):  # As in a read-only install, nothing can be cached here.
        (package.parent / "__pycache__").touch()
    command, environment = (
        (*HARNESS, "run", "--tracker", "kiou", "--lbt", "d=3", "--frames", "1:9"),
        {"PYTHONPATH": site, "XDG_CACHE_HOME": str(Path("home").absolute())},
    )
    first, second = (process(*command, **environment) for _ in range(2))
    assert "Compiling" in first.stderr and "Compiling" not in second.stderr and "street-0" in second.stdout
    assert list(Path(site).rglob("report.html")) and len(list(Path(site).rglob("*.safetensors"))) == 3


PROGRAM = """
    import configparser, pathlib, sys
    folder, output = map(pathlib.Path, sys.argv[1:3])
    info = configparser.ConfigParser()
    info.read(folder / "seqinfo.ini")
    print(sorted(path.name for path in folder.iterdir()))
    print(dict(info["Sequence"]), len(list(folder.glob("img1/*"))), sys.argv[3:])
    rows = [line.split(",") for line in (folder / "det/det.txt").read_text().splitlines()]
    output.write_text("".join(",".join([row[0], str(int(float(row[3]) // 100)), *row[2:]]) + "\\n" for row in rows))
"""


def test_an_external_program_gets_a_thinned_copy_and_no_shell():
    (sequence() / "img1").mkdir()
    for number in range(1, 31):
        cv2.imwrite(f"data/walk/img1/{number:06d}.jpg", np.zeros((48, 64, 3), np.uint8))
    spec = f"command:args={sys.executable} {write('program.py', PROGRAM)} {{sequence}} {{output}} '$(touch hacked); x'"
    result = cli_json("study", "data", "--tracker", spec, "--fps", 2, "--out", "out")["runs"][0]
    assert result["combined"]["HOTA"] == 100 and result["config"]["offline"] == ["command"]
    log = Path(result["config"]["sequences"]["walk"]["log"]).read_text()
    assert all(
        part in log
        for part in (
            "['det', 'img1', 'seqinfo.ini']",
            "'framerate': '2'",
            "'seqlength': '6'",
            "'imwidth': '64'",
            "} 6 ['$(touch hacked); x']",
        )
    )
    assert not Path("hacked").exists()
    write("program.py", PROGRAM + "    # edited\n")
    assert lbt.study("data", tracker=spec, fps=2, out="out").cells_run == 1


@pytest.mark.parametrize(
    ("code", "cause"),
    [("exit(3)", "exited with 3"), ("import time; time.sleep(60)", "past its timeout"), ("pass", "wrote no")],
)
def test_a_failing_program_is_reported_with_its_log(code, cause):
    with pytest.raises(lbt.PluginError, match=f"{cause}.*its log is"):
        lbt.run(sequence(), tracker={"name": "command", "args": [sys.executable, "-c", code], "timeout": 2})


def test_stored_results_join_a_study():
    shutil.rmtree(sequence() / "det")
    write_rows("theirs/walk.txt", as_results(walkers()))
    thinned = as_results(walkers())[np.repeat(np.arange(30) % 5 == 0, 3) & (walkers()[:, 1] < 3)]
    thinned[:, 0] = thinned[:, 0] // 5 + 1
    write_rows("theirs/stride-5/walk.txt", thinned)
    runs = lbt.study("data", tracker="stored:folder=theirs,label=Theirs", stride=[1, 2, 5], out="out")["runs"]
    assert [(run["combined"]["FN"], "remark" in run["config"]["sequences"]["walk"]) for run in runs] == [
        (0, False),
        (0, True),
        (6, False),
    ]
