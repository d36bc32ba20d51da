"""The adapter offers every option of the `trackers` library's classes, with the library's defaults."""

import inspect

import pytest
import trackers

import lbt_harness as lbt
from helpers import ROOT
from lbt_harness.setup.registry import Registry
from lbt_harness.studies.tuning.ranges import declared_ranges


@pytest.mark.parametrize("name", ["ocsort", "botsort", "cbiou"])
def test_the_options_and_ranges_cover_the_librarys(name):
    choice = Registry([ROOT / "plugins/roboflow/lbt_harness_roboflow.py"]).choose("tracker", name)
    library = getattr(trackers, choice.entry.plugin.library_class)
    defaults = {key: each.default for key, each in inspect.signature(library).parameters.items()}
    del defaults["frame_rate"]
    passed = choice.build(lbt.Context()).arguments
    if "iou" in passed:
        assert type(passed["iou"]) is trackers.IoU
        passed["iou"] = None  # Which the library takes for that.
    assert passed == defaults

    ranges = declared_ranges(type(choice.options), name)
    for option, searched in library.search_space.items():
        if option != "cmc_downscale":  # It trades accuracy for speed.
            assert all(map(ranges[option].holds, searched["range"])), option
