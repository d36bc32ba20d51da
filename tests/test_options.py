"""A run's settings, a study's plan and the flags follow from one declaration."""

import tomllib
from pathlib import Path
from typing import Annotated

import click
import pytest
from annotated_types import Ge
from click.testing import CliRunner

import lbt_harness as lbt
from lbt_harness.cli import main, options
from lbt_harness.setup.options import Flag
from lbt_harness.setup.settings import Settings
from lbt_harness.setup.validation import Validated
from lbt_harness.studies.option_files import to_toml
from lbt_harness.studies.plan import Plan


class Extra:
    ground_truth: Annotated[tuple[Path, ...], Flag("Labels that lie elsewhere.", "PATH")] = ()
    delay: Annotated[int, Ge(0), Flag("Frames.", "K")] = 0
    warm: Annotated[bool, Flag("Start cold.")] = True


class ExtraSettings(Extra, Validated):
    pass


def test_one_declaration_gives_a_flag_and_a_validated_field():
    parsed = []

    @click.command()
    @options.flags(Extra)
    def command(**chosen):
        parsed.append(ExtraSettings.parse(options.given(chosen), "extra"))

    CliRunner().invoke(command, [])
    CliRunner().invoke(command, ["--ground-truth", "a,b", "--delay", "2", "--no-warm"])
    assert [dict(each) for each in parsed] == [
        {"ground_truth": (), "delay": 0, "warm": True},
        {"ground_truth": (Path("a,b"),), "delay": 2, "warm": False},
    ]
    assert ExtraSettings.parse({"ground_truth": "a,b"}, "extra").ground_truth == (Path("a,b"),)
    with pytest.raises(lbt.UsageError, match="delay=-1"):
        ExtraSettings.parse({"delay": -1}, "extra")


@pytest.mark.parametrize(("verb", "model"), [("run", Settings), ("study", Plan)])
def test_every_option_has_a_flag(verb, model):
    tables = {"weights"}  # Of a study file. On the command line it is each tracker's own option.
    assert model.model_fields.keys() - tables <= {parameter.name for parameter in main.commands[verb].params}


def test_none_names_a_plugin_and_leaves_out_a_number():
    settings = Settings.parse({"detector": "none", "threshold": "none"}, "run")
    assert (settings.detector, settings.threshold) == ("none", None)


@pytest.mark.parametrize("frames", ["3:", ":9", (None, 9), (2, 5)])
def test_a_plan_reads_back_from_its_study_file(frames):
    tracker = {"name": "sort", "label": 'a "long" label ' * 9}
    plan = Plan.parse({"frames": frames, "class_map": "0=Big Car", "tracker": ["kiou", tracker], "fps": "5,1"}, "study")
    assert Plan.parse(tomllib.loads(to_toml(plan.model_dump(exclude_defaults=True))), "study") == plan
