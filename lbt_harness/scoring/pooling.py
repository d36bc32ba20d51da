"""From TrackEval's raw results to the figures that are reported, pooled as TrackEval pools."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from lbt_harness.scoring.feed import Raw, metrics

RATES = {"HOTA": ("HOTA", "DetA", "AssA"), "CLEAR": ("MOTA", "MOTP"), "Identity": ("IDF1",)}
COUNTS = {
    "FP": "CLR_FP",
    "FN": "CLR_FN",
    "IDSW": "IDSW",
    "Frag": "Frag",
    "MT": "MT",
    "PT": "PT",
    "ML": "ML",
    "TP": "CLR_TP",
}


def pool(raws: Iterable[Raw]) -> Raw:
    """Raw results may have been through JSON, which turns arrays into lists."""
    raws = list(raws)
    arrays = {name: [{key: np.asarray(value) for key, value in raw[name].items()} for raw in raws] for name in RATES}
    return {name: metrics()[name].combine_sequences(dict(enumerate(each))) for name, each in arrays.items()}


def figures(raw: Raw) -> dict[str, Any]:
    """Rates in percent, and counts."""
    rates = {key: 100 * float(np.mean(raw[name][key])) for name, keys in RATES.items() for key in keys}
    return rates | {name: int(raw["CLEAR"][key]) for name, key in COUNTS.items()}


def summarise(scores: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """The `sequences`, `combined` and `classes` of a result, from each sequence's `score_sequence`."""
    labels = dict.fromkeys(label for score in scores.values() for label in score["classes"])
    return {
        "sequences": {name: figures(score["all"]) | {"removed": score["removed"]} for name, score in scores.items()},
        "combined": figures(pool(score["all"] for score in scores.values())) if scores else {},
        "classes": {
            label: figures(pool(s["classes"][label] for s in scores.values() if label in s["classes"]))
            for label in labels
        },
    }
