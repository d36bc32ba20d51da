"""The one metric that a search computes equals TrackEval's."""

import pytest

import lbt_harness as lbt
from lbt_harness.scoring.objective import Objective, Tally
from lbt_harness.setup.registry import Registry
from lbt_harness.setup.settings import Settings
from lbt_harness.setup.sources import open_source


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("MOT17", {"sequence": ["*-02-*", "*-09-*"], "fps": 3}),
        ("KITTI", {"sequence": ["0000", "0012"]}),
        ("KITTI", {"sequence": ["0000"], "class_map": "car=none,pedestrian=none"}),
        ("UA-DETRAC", {"frames": "1:60", "detector": "public:file=DPM"}),
        ("MOT15", {"threshold": 2}),
    ],
)
def test_each_metric_is_that_of_a_run(data, source, options):
    run = lbt.run(data / source, tracker="sort", **options)
    settings = Settings.parse(options, "run")
    _, sequences = open_source(Registry(), data / source, None, settings.sequence)
    for metric in ("HOTA", "MOTA", "IDF1"):
        tallies = []
        for each in sequences:
            objective = Objective(each, each.truth(), settings.sample(each).indices, settings, metric)
            tallies.append(objective.tally(run.tracks[each.name], run.record.config.sequences[each.name].class_names))
        assert Tally.pooled(tallies).value(metric) == pytest.approx(run["combined"][metric], abs=1e-9)
