"""What a study's report says: its findings, tables, comparisons and figures."""

import csv
import json
import os
import re
import shutil
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest
import scipy.stats
from matplotlib.figure import Figure

import lbt_harness as lbt
from helpers import ROOT, as_detections, cli, markdown_table, process, refused, sequence, walkers, write
from lbt_harness.report.differences import Difference, pooled
from lbt_harness.report.figures import pictures
from lbt_harness.report.findings import findings
from lbt_harness.report.latex import to_latex
from lbt_harness.report.results import Results
from lbt_harness.report.sheets import sheets
from lbt_harness.report.tables import Block, Cell, Entry, Sheet
from lbt_harness.scoring.pooling import figures, pool
from lbt_harness.storage.records.study import Axes, Baseline
from lbt_harness.storage.results import read_saved
from lbt_harness.studies.store import Store

GRID = {"tracker": ["sort", "lapse", "sort:label=twin"], "detector": ["public", "truth"], "fps": [10, 3], "phases": 2}
VIDEOS = ["MOT20-01", "b", "c", "d", "e"]


def noisy_data(folder, names):
    """Sequences of very different sizes and difficulties, so that pooling is not averaging."""
    rng = np.random.default_rng(0)
    for size, name in enumerate(names, 1):
        truth = walkers(12 + 6 * size, size)
        detections = as_detections(truth)
        detections[:, 2:4] += rng.normal(0, size, (len(truth), 2))
        sequence(Path(folder, name), truth, detections[rng.random(len(truth)) > 0.03 * size])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    noisy_data(folder / "data", VIDEOS)
    return folder


@pytest.fixture(scope="module")
def study(folder):
    return lbt.study(folder / "data", out=folder / "out", jobs=1, baseline="sort", **GRID)


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr("lbt_harness.report.figures.pictures", lambda results: [])


def by_phase(folder, metric, tracker, detector, fps):
    with (folder / "out/results.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["pooled"] == "True" and float(row["fps"]) == fps]
    return [float(row[metric]) for row in rows if (row["tracker"], row["detector"]) == (tracker, detector)]


@pytest.mark.parametrize(("metric", "best"), [("HOTA", max), ("IDSW", min)])
def test_trackers_are_rows_and_rates_are_columns_with_the_best_in_bold(study, folder, metric, best):
    header, rows = markdown_table(folder / "out", f"{metric}, by frame rate")
    assert header == ["detector", "tracker", "10 fps", "3 fps"]
    assert [row[1] for row in rows] == ["sort", "lapse", "twin"] * 2
    for detector, tracker, full, thinned in rows:
        for fps, cell in ((10, full), (3, thinned)):
            values = by_phase(folder, metric, tracker, detector, fps)
            rivals = [np.mean(by_phase(folder, metric, each, detector, fps)) for each in ("sort", "lapse")]
            mean, *spread = map(float, cell.replace("*", "").split("±"))
            assert mean == pytest.approx(np.mean(values), abs=0.051)
            assert spread == pytest.approx([np.std(values, ddof=1)] if fps == 3 else [], abs=0.051)
            assert cell.startswith("**") == (mean == round(best(rivals), 1))


def test_differences_are_those_of_the_pooled_figures(study, folder):
    assert len(study["comparisons"]) == 2 * 2 * 2 * 3
    for each in study["comparisons"]:
        own, base = (
            by_phase(folder, each["metric"], name, each["detector"], each["fps"]) for name in (each["tracker"], "sort")
        )
        assert each["against"] == "sort"
        assert each["difference"] == pytest.approx(np.mean(own) - np.mean(base))
    _, rows = markdown_table(folder / "out", "HOTA against sort, by frame rate")
    first = study["comparisons"][0]
    assert rows[0][:3] == ["public", "lapse", "{difference:+.1f} ({low:+.1f}, {high:+.1f})".format(**first)]


def raw_scores(folder, run):
    store = Store(folder / "out")
    return [store.record(record.cell).outcome.score.all for record in run.config.sequences.values()]


def test_a_draw_of_videos_is_pooled_as_trackeval_pools_it(study, folder):
    run = study.record.runs[0]
    rows = Results(study.record).rows[: len(VIDEOS)]
    counts = np.random.default_rng(0).multinomial(5, [0.2] * 5, 10)
    raws = raw_scores(folder, run)
    expected = [figures(pool(raws[index] for index in np.repeat(range(5), draw))) for draw in counts]
    for metric, tolerance in (("MOTA", 1e-9), ("IDF1", 1e-9), ("HOTA", 0.5)):  # Its draws range from 45 to 90.
        shifts = pooled(rows, counts, metric) - pooled(rows, np.ones((1, 5)), metric)
        found = getattr(run.summary.combined, metric) + shifts
        assert found == pytest.approx([getattr(each, metric) for each in expected], abs=tolerance)


def test_the_interval_agrees_with_scipy(study):
    runs = [run for run in study["runs"] if run["config"]["fps"] == 10][:2]
    counts = [
        [[each["FP"] + each["FN"] + each["IDSW"], each["TP"] + each["FN"]] for each in run["sequences"].values()]
        for run in runs
    ]
    base, own = np.array(counts)

    def mota_gain(videos):
        return 100 * (base[videos, 0].sum() - own[videos, 0].sum()) / own[videos, 1].sum()

    expected = scipy.stats.bootstrap((np.arange(5),), mota_gain, method="percentile", random_state=0)
    found = next(each for each in study["comparisons"] if each["metric"] == "MOTA")
    width = found["high"] - found["low"]
    assert (found["low"], found["high"]) == pytest.approx(expected.confidence_interval, abs=0.1 * width)


def test_another_baseline_runs_no_cell(study, folder, no_figures):
    shutil.copytree(folder / "out", "out")
    again = lbt.study("out/reproduce.toml", out="out", baseline="lapse")
    assert again.cells_run == 0 and {each["against"] for each in again["comparisons"]} == {"lapse"}
    assert "HOTA against lapse" in Path("out/tables.md").read_text()
    assert 'baseline = "lapse"' in Path("out/reproduce.toml").read_text()


@pytest.mark.parametrize(
    ("baseline", "cause"), [("lapsed", "did you mean 'lapse'"), ("sort", "sort:max_age=2 and sort:max_age=3")]
)
def test_a_baseline_that_is_not_one_of_the_study_is_refused_before_it_starts(folder, baseline, cause):
    trackers = ["--tracker=lapse", "--tracker=sort:max_age=2", "--tracker=sort:max_age=3"]
    assert cause in refused("study", folder / "data", *trackers, "--baseline", baseline, "--out", "out", code=2)
    assert not Path("out").exists()


def test_a_detector_can_be_the_baseline_and_one_video_gives_a_difference_alone(folder, no_figures):
    options = {"tracker": "sort", "detector": ["public", "truth"], "baseline": "truth"}
    result = lbt.study(folder / "data/e", out="out", jobs=1, **options)
    noisy, true = (run["combined"]["HOTA"] for run in result["runs"])
    first = result["comparisons"][0]
    assert (first["against"], first["difference"], first["low"]) == ("truth", noisy - true, None)
    text = Path("out/tables.md").read_text()
    assert "may be chance" in text and "clear" not in text


@pytest.mark.parametrize(("phases", "says"), [(2, "1 video and 2 phases, any"), (3, "is clearly lower for public")])
def test_two_phases_of_one_video_support_no_claim(folder, no_figures, phases, says):
    options = {"tracker": "sort", "detector": ["public", "truth"], "baseline": "truth"}
    lbt.study(folder / "data/e", stride=3, phases=phases, out="out", jobs=1, **options)
    text = Path("out/tables.md").read_text()
    assert says in text and ("clear" in text) == (phases == 3)


@pytest.mark.parametrize(
    ("difference", "is_clear"),
    [
        (Difference(5, (1, 9), None, videos=4), True),
        (Difference(-5, (-9, -1), 4.9, videos=4), True),
        (Difference(5, None, 2, videos=1, phases=3), True),
        (Difference(5, None, 2, videos=1, phases=2), False),
        (Difference(5, (-1, 9), 2, videos=4), False),
        (Difference(5, (1, 9), 5.1, videos=4), False),
        (Difference(5, (4, 6), None, videos=2), False),
        (Difference(5, None, None, videos=1), False),
        (Difference(0.01, (0.005, 0.02), None, videos=9), False),
    ],
)
def test_a_difference_is_clear_only_beyond_every_measure_of_chance(difference, is_clear):
    assert difference.is_clear == is_clear


def with_hota(run, values):
    """`values` are those of its sequences."""
    sequences = {
        name: replace(each, HOTA=value)
        for (name, each), value in zip(run.summary.sequences.items(), values, strict=True)
    }
    return replace(
        run,
        summary=replace(run.summary, sequences=sequences, combined=replace(run.summary.combined, HOTA=np.mean(values))),
    )


@pytest.mark.parametrize(
    ("hota", "leader", "against_sort"),
    [
        ([60] * 5, "lapse leads clearly in HOTA (60.0, +10.0 over sort).", "is clearly higher for lapse (+10.0)"),
        ([40] * 5, "sort leads clearly in HOTA (50.0, +10.0 over lapse).", "is clearly lower for lapse (-10.0)"),
        ([50] * 5, "sort is level with lapse in HOTA.", "does not differ clearly for lapse (0.0)"),
        (
            [80, 30, 80, 30, 55],
            "lapse has the highest HOTA (55.0, +5.0 over sort), but no clear lead.",
            "does not differ clearly for lapse (+5.0)",
        ),
    ],
)
def test_findings_claim_only_what_the_videos_support(study, hota, leader, against_sort):
    sort, lapse = [run for run in study.record.runs if run.request.settings.fps == 10][:2]
    record = replace(study.record, runs=[with_hota(sort, [50] * 5), with_hota(lapse, hota)])
    assert record.baseline == Baseline("tracker", "sort")
    assert findings(Results(record))[:2] == [leader, f"Compared with sort, HOTA {against_sort}."]


def test_findings_say_in_which_settings_a_difference_is_clear(study):
    gains = {("public", 10): [9] * 5, ("public", 3): [30, -20, 30, -20, 5], ("truth", 10): [-4] * 5}
    runs = []
    for run in study.record.runs:
        axes = Axes.of(run.request)
        gain = gains.get((axes.detector, axes.fps), [-6] * 5) if axes.tracker == "lapse" else [0] * 5
        if axes.tracker != "twin":
            runs.append(with_hota(run, 50 + np.array(gain)))
    assert findings(Results(replace(study.record, runs=runs)))[:3] == [
        "With public detections: lapse leads clearly in HOTA at 10 fps (+9.0 over sort). "
        "lapse has the highest HOTA at 3 fps (+5.0 over sort), but no clear lead.",
        "With truth detections: sort leads clearly in HOTA at every frame rate (+4.0 to +6.0 over lapse).",
        "Compared with sort, for lapse (-6.0 to +9.0), HOTA is clearly higher in one setting (public, 10 fps), "
        "and clearly lower with truth.",
    ]


def test_every_medium_opens_with_the_findings(study, folder, no_figures):
    shutil.copytree(folder / "out", "out")
    sentences = findings(Results(study.record))
    printed = cli("study", "out/reproduce.toml", "--out", "out").stdout
    assert printed.startswith("".join(f"- {sentence}\n" for sentence in sentences))
    for name in ("tables.md", "report.html"):
        text = Path("out", name).read_text()
        assert text.index(sentences[0]) < text.index("HOTA, by frame rate")
    assert sentences[-1] == "The defaults of lapse were fitted on MOT20-01, so those figures are not held out."


def test_any_plugin_can_say_what_it_was_fitted_on(folder, no_figures):
    write(
        "mine.py",
        """
        import lbt_harness as lbt

        class Fitted(lbt.Tracker):
            fitted_on = ("[bc]", "z*")
            def update(self, detections, frame):
                return lbt.Tracks.of(range(len(detections)), detections.boxes)

        @lbt.hookimpl
        def register_trackers(register):
            register("mine", Fitted)
        """,
    )
    options = {"tracker": ["mine", "lapse"], "plugin": "mine.py", "sequence": ["b", "d"]}
    assert lbt.study(folder / "data", out="out", jobs=1, **options)["fitted"] == [{"name": "mine", "sequences": ["b"]}]


def test_a_colour_for_each_tracker_a_panel_for_each_detector_and_ticks_as_asked(study, folder, monkeypatch):
    drawn = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: drawn.append(figure))
    pictures(Results(study.record))
    public, truth = drawn[0].axes
    assert (public.get_title(), truth.get_title()) == ("public", "truth")
    colours = [line.get_color() for line in public.lines]
    assert len(set(colours)) == 3 and colours == [line.get_color() for line in truth.lines]
    assert [label.get_text() for label in truth.get_xticklabels()] == ["10", "3"]  # 3.33 was achieved.
    assert list(truth.lines[1].get_xdata()) == list(truth.get_xticks())
    expected = [np.mean(by_phase(folder, "HOTA", "lapse", "truth", fps)) for fps in (10, 3)]
    assert list(truth.lines[1].get_ydata()) == pytest.approx(expected)
    files = {path.stem for path in (folder / "out/figures").glob("*.pdf")}
    assert files == {"rate", *(f"rate-{metric}" for metric in ("MOTA", "IDF1", "DetA", "AssA", "IDSW"))}


def test_speeds_are_shown_only_for_detectors_that_no_run_replayed(study, monkeypatch):
    monkeypatch.setattr(Figure, "savefig", lambda *_, **__: None)
    runs = [run for run in study.record.runs if run.request.settings.fps == 10]
    computed = [
        replace(run, timing=replace(run.timing, total=replace(run.timing.total, replayed=False))) for run in runs
    ]
    assert "Speed" not in [sheet.title for sheet in sheets(Results(replace(study.record, runs=runs)))]
    results = Results(replace(study.record, runs=computed[:4] + runs[4:]))
    [speed] = (sheet for sheet in sheets(results) if sheet.title == "Speed")
    assert "with public detections" in speed.caption[0]
    assert pictures(results)[-1].kind == "stages"


def test_the_pr_table_comes_only_when_asked_for(folder, no_figures):
    for asked in (False, True):
        result = lbt.study(folder / "data/b", tracker="sort", threshold=[0, 0.5], pr=asked, out="out", jobs=1)
        assert result["pr"]
        for name in ("tables.md", "tables.tex", "report.html"):
            assert ("PR-MOTA" in Path("out", name).read_text()) == asked


def test_d_is_the_columns_and_the_plain_run_starts_every_line(no_figures):
    options = {"tracker": "sort", "detector": "truth", "localizer": "flow", "lbt": "d=3,0"}
    result = lbt.study(dataset="demo:frames=8,width=320,height=192", out="out", jobs=1, **options)
    flow, plain, coast, rescue = (f"{run['combined']['HOTA']:.1f}" for run in result["runs"] + result["controls"])
    header, rows = markdown_table("out", "HOTA, by d")
    assert header == ["tracker", "localizer", "d=0", "d=0+rescue", "d=3"]
    cells = [[cell.strip("*") for cell in row[1:]] for row in rows]
    assert cells == [["flow", plain, rescue, flow], ["coast (control)", plain, "\N{EN DASH}", coast]]


def test_trackers_with_detectors_of_their_own_share_a_block_and_are_compared(study):
    wanted = [("sort", "public", 10), ("lapse", "truth", 10)]
    place = attrgetter("tracker", "detector", "fps")
    runs = [run for run in study.record.runs if place(Axes.of(run.request)) in wanted]
    metrics, differences, *_ = sheets(Results(replace(study.record, runs=runs)))
    [block] = metrics.blocks
    assert [entry.names for entry in block.entries] == [["sort", "public"], ["lapse", "truth"]]
    assert differences.title == "Accuracy against sort"


def test_a_run_that_lacks_a_phase_has_no_figure(study):
    first, thinned, _other_phase, *others = study.record.runs
    table = sheets(Results(replace(study.record, runs=[first, thinned, *others])))[0]
    assert table.blocks[0].entries[0].cells[1] == Cell("\N{EN DASH}")


def test_a_study_of_the_first_format_gets_this_report():
    shutil.copytree(ROOT / "tests/format-1", ".", dirs_exist_ok=True)
    for path in map(Path, ("study/results.json", "study/reproduce.toml")):
        path.write_text(path.read_text().replace('"/example/data"', json.dumps(str(Path("data").resolve()))))
    stored = sheets(Results(read_saved(Path("study/results.json"))))
    lbt.study("study/reproduce.toml", out="study", jobs=1)
    [[_, *cells]] = markdown_table("study", "HOTA, by frame rate")[1]
    assert cells == [cell.value for cell in stored[0].blocks[0].entries[0].cells]
    assert markdown_table("study", "HOTA of each class, by frame rate")[0] == ["class", "tracker", "10 fps", "5 fps"]
    assert Path("study/figures/rate.pdf").exists() and not Path("study/figures/stages.pdf").exists()


def compiled(path):
    """The log."""
    if not shutil.which("pdflatex") and not os.environ.get("LBT_HARNESS_NO_SKIPS"):
        pytest.skip("install LaTeX to compile the tables")
    return process("pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", path).stdout


def test_the_latex_compiles_alone_and_within_a_paper_and_gives_no_advice(study, folder):
    shutil.copy(folder / "out/tables.tex", "tables.tex")
    write("paper.tex", r"\documentclass{article}\begin{document}\input{tables}\typeout{AFTERWARDS}\end{document}")
    assert "Overfull" not in compiled("tables.tex")
    assert "AFTERWARDS" in compiled("paper.tex")
    captions = re.findall(r"\\caption.*", Path("tables.tex").read_text())
    assert captions and not any(re.search(r"-({})?-|lbt-harness", caption) for caption in captions)


def test_the_latex_compiles_and_fits_with_any_names_and_size():
    names = ["[1]", "*", r"\end{table}%", "a_b^c~$#&{}", '<|>"', "行人", "Трекер", "ðą é\x07", "x:" + "option=0.5," * 9]
    cells = [Cell("-12.3", "± 1.0", is_best=True)] * 15
    sheet = Sheet(
        title=names[2],
        caption=names,
        metric=None,
        block_headings=["detector"],
        name_headings=["tracker"],
        columns=["12.5 fps"] * 15,
        blocks=[Block([block], [Entry([name], cells) for name in names]) for block in names],
    )
    write("tables.tex", to_latex([sheet]))
    log = compiled("tables.tex")
    assert "Overfull" not in log and "too large" not in log
