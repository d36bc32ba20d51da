from pathlib import Path

import numpy as np
import pytest

import lbt_harness as lbt
from helpers import SMALL_DEMO, build, cli, write, write_video
from lbt_harness.kit import weights
from lbt_harness.kit.weights import Weights
from lbt_harness.training.loop import Trainer
from lbt_plugins.localizers.siamese import SHIPPED
from lbt_plugins.localizers.siamese.lesson import SiameseLesson

SCENES = "demo:scenes=10,frames=4,training=true,width=320,height=192"


def test_the_localizer_learns_from_scratch():
    figures = lbt.train("localizer", out="new", dataset=SCENES, steps=120, batch_size=48, from_scratch=True)
    assert figures["IoU"] > figures["prior's IoU"] + 0.03
    assert (
        lbt.run(dataset=SMALL_DEMO, detector="truth", lbt=3, localizer="siamese:weights=new")["combined"]["MOTA"] > 70
    )


def test_an_interrupted_training_ends_as_an_unbroken_one(monkeypatch):
    monkeypatch.setattr(SiameseLesson, "steps_a_round", 2)
    options, learn, steps = {"dataset": SCENES, "steps": 5, "batch_size": 8}, Trainer._learn, []
    lbt.train("localizer", out="whole", **options)

    def interrupted(self, *arguments):
        steps.append(self.step)
        if steps == [0, 1, 2, 3]:
            raise KeyboardInterrupt
        learn(self, *arguments)

    monkeypatch.setattr(Trainer, "_learn", interrupted)
    with pytest.raises(KeyboardInterrupt):
        lbt.train("localizer", out="broken", **options)
    with pytest.raises(lbt.UsageError, match="other settings"):
        lbt.train("localizer", out="broken", seed=1, **options)
    lbt.train("localizer", out="broken", **options)
    whole, broken = (Weights.load(Path(name), "siamese").state for name in ("whole", "broken"))
    assert steps == [0, 1, 2, 3, 2, 3, 4] and not Path("broken.checkpoint").exists()
    assert all(np.allclose(whole[name], broken[name], atol=1e-3) for name in whole)


@pytest.mark.parametrize(
    ("kind", "model", "use"),
    [
        ("localizer", "crop", "--localizer=crop:weights=new"),
        ("detector", "centernet:heads=none", "--detector=centernet:weights=new"),
        ("detector", "torchvision:backbone=small", "--detector=torchvision:weights=new,min_score=0.005"),
    ],
)
def test_each_model_trains_on_a_video_labelled_by_a_detector(kind, model, use):
    write_video("clip.mp4", list(build("dataset", SMALL_DEMO).sequences(None)[0].images(range(16))))
    done = cli(
        "train",
        kind,
        "clip.mp4",
        "--model",
        model,
        "--detector",
        "centernet",
        "--steps",
        2,
        "--batch-size",
        2,
        "--out",
        "new",
    )
    assert "Validation: F1" in done.stdout
    assert "HOTA" in cli("run", "--dataset", "demo:frames=3", "--lbt", "d=1", use).stdout
    assert "--overwrite" in cli("train", kind, "--out", "new", code=2).stderr


def test_weights_are_small_versioned_and_refused_by_the_wrong_plugin(monkeypatch):
    shipped = Weights.load(SHIPPED, "siamese")
    assert SHIPPED.stat().st_size <= 2_000_000
    assert shipped.facts["training"]["source"] is None and shipped.facts["training"]["dataset"].startswith("demo:")
    with monkeypatch.context() as later:
        later.setattr(weights, "FORMAT", 2)
        shipped.save(Path("future"))
    for spec, cause in (
        ("siamese:weights=future", "upgrade"),
        (f"crop:weights={SHIPPED}", "not for crop"),
        (f"siamese:weights={write('junk', 'x')}", "cannot be read"),
    ):
        with pytest.raises(lbt.InputError, match=cause):
            build("localizer", spec)
