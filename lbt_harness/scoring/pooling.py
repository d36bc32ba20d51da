"""From TrackEval's raw results to the figures that are reported, pooled as TrackEval pools."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from lbt_harness.errors import InputError, UsageError, suggest
from lbt_harness.scoring.feed import Fields, metrics
from lbt_harness.scoring.fit.numbering import require_same_classes
from lbt_harness.storage.records.scores import ClassScores, Figures, Raw, SequenceScore, Summary


def summarise(scores: Mapping[str, SequenceScore]) -> Summary:
    """`scores` is by the name of the sequence."""
    by_class = [score.by_class for score in scores.values()]
    labelled = list(dict.fromkeys(name for each in by_class for name in each.labelled_classes))
    _require_classes_fit(by_class, labelled)
    combined = figures(pool(score.all for score in scores.values()))
    if not combined.TP + combined.FN:
        raise InputError(f"{next(iter(scores))}: no ground truth is left to score in the frames that are kept")
    summary = Summary(
        sequences={name: replace(figures(score.all), removed=score.removed) for name, score in scores.items()},
        combined=combined,
        classes={},
    )
    if len(labelled) < 2:
        return summary

    classes = {name: pool(score.of_class(name) for score in scores.values()) for name in labelled}
    groups = {
        group: figures(pool(classes[name] for name in members)) for group, members in by_class[0].class_groups.items()
    }
    return replace(
        summary,
        classes={name: figures(raw) for name, raw in classes.items()},
        class_averaged=figures(_class_average(classes.values())),
        detection_averaged=figures(pool(classes.values())),
        class_groups=groups or None,
    )


def pool(raws: Iterable[Raw]) -> Raw:
    """Sequences, or classes: TrackEval's average over detections is the same sum."""
    raws = list(raws)
    return {name: metric.combine_sequences(_fields(raws, name)) for name, metric in metrics().items()}


def _class_average(raws: Iterable[Raw]) -> Raw:
    raws = list(raws)
    return {name: metric.combine_classes_class_averaged(_fields(raws, name)) for name, metric in metrics().items()}


def _fields(raws: list[Raw], metric: str) -> dict[int, Fields]:
    """One metric's results, with arrays again where they were stored as lists."""
    return {place: {key: np.asarray(value) for key, value in raw[metric].items()} for place, raw in enumerate(raws)}


def figures(raw: Raw) -> Figures:
    hota = raw["HOTA"]
    clear = raw["CLEAR"]
    return Figures(
        HOTA=_percent(hota["HOTA"]),
        DetA=_percent(hota["DetA"]),
        AssA=_percent(hota["AssA"]),
        MOTA=_percent(clear["MOTA"]),
        MOTP=_percent(clear["MOTP"]),
        IDF1=_percent(raw["Identity"]["IDF1"]),
        FP=int(clear["CLR_FP"]),
        FN=int(clear["CLR_FN"]),
        IDSW=int(clear["IDSW"]),
        Frag=int(clear["Frag"]),
        MT=int(clear["MT"]),
        PT=int(clear["PT"]),
        ML=int(clear["ML"]),
        TP=int(clear["CLR_TP"]),
        DetRe=_percent(hota["DetRe"]),
        DetPr=_percent(hota["DetPr"]),
        AssRe=_percent(hota["AssRe"]),
        AssPr=_percent(hota["AssPr"]),
        LocA=_percent(hota["LocA"]),
    )


def _percent(rate: ArrayLike) -> float:
    """HOTA's rates come with a value for each localization threshold, and their mean is reported."""
    return 100 * float(np.asarray(rate).mean())


def _require_classes_fit(scores: list[ClassScores], labelled: list[str]) -> None:
    known = {name for score in scores for name in score.known_classes}
    for score in scores:
        for name in score.mapped_classes:
            if name not in known:
                raise UsageError(f"--class-map: the ground truth has no class '{name}'; {suggest(name, known)}")
    # Sequences that number their classes in different ways are judged apart. Names are listed in order of number.
    for numbering in dict.fromkeys(tuple(score.known_classes) for score in scores):
        alike = [score for score in scores if _agrees(score.known_classes, numbering)]
        require_same_classes([each for score in alike for each in score.class_evidence], labelled, known)


def _agrees(names: list[str], others: tuple[str, ...]) -> bool:
    """Whether the classes that both have are in the same order."""
    return [name for name in names if name in others] == [name for name in others if name in names]
