"""One metric alone, for a search that scores the same sequence many times.

The matches are those that `feed` gives TrackEval for long sequences, and the sums are TrackEval's. Only the search
sees these values: the figures that are reported come from TrackEval's own classes.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lbt_harness.contracts import NO_CLASS, Array, Sequence, Table, Truth
from lbt_harness.scoring.class_rules import in_true_numbers
from lbt_harness.scoring.clear import ClearMatching
from lbt_harness.scoring.fit.classes import DROP, Claims, truth_name
from lbt_harness.scoring.fit.labelled import scored_frames
from lbt_harness.scoring.matches import Ids, Matcher
from lbt_harness.scoring.pairs import EPSILON, Pairs
from lbt_harness.scoring.protocol import prepared
from lbt_harness.setup.options import Metric
from lbt_harness.setup.settings import Scoring

ALPHAS = np.arange(0.05, 0.99, 0.05)
"""HOTA's localization thresholds."""


@dataclass(frozen=True)
class Tally:
    """What a metric needs of some sequences. Tallies pool by addition."""

    objects: int
    results: int
    matches: Array | int = 0
    """True positives. HOTA has a count for each of its thresholds."""
    association: Array | float = 0
    """For HOTA, the sum of the matches' association scores at each threshold."""
    switches: int = 0

    @classmethod
    def pooled(cls, tallies: Iterable[Self]) -> Self:
        tallies = list(tallies)
        return cls(
            objects=sum(each.objects for each in tallies),
            results=sum(each.results for each in tallies),
            matches=sum(each.matches for each in tallies),
            association=sum(each.association for each in tallies),
            switches=sum(each.switches for each in tallies),
        )

    def value(self, metric: Metric) -> float:
        """In percent."""
        boxes = self.objects + self.results
        if metric == "MOTA":
            false_positives = self.results - self.matches
            return 100 * float(self.matches - false_positives - self.switches) / max(1, self.objects)
        if metric == "IDF1":
            return 100 * float(2 * self.matches) / max(1, boxes)
        detection_accuracy = self.matches / np.maximum(1, boxes - self.matches)
        association_accuracy = self.association / np.maximum(1, self.matches)
        return 100 * float(np.sqrt(detection_accuracy * association_accuracy).mean())


class Objective:
    """Scores results on the frames at `indices`. It takes for granted that they fit the ground truth."""

    def __init__(self, sequence: Sequence, truth: Truth, indices: Array, options: Scoring, metric: Metric) -> None:
        self._sequence = sequence
        self._class_map = options.class_map or {}
        self._metric = metric
        self._indices, _ = scored_frames(sequence, truth, Table.join([]), indices, options)
        self._truth = replace(truth, table=truth.table[np.isin(truth.table.frames, self._indices)])

    def tally(self, results: Table, class_names: Mapping[int, str]) -> Tally:
        claims = Claims(self._sequence, class_names, self._class_map)
        if self._class_map:
            results = results[~claims.claiming(results.classes, DROP)]
        iou = self._truth.protocol.iou
        return Tally.pooled(_tally(pairs, iou, self._metric) for pairs in self._pairs(results, claims))

    def _pairs(self, results: Table, claims: Claims) -> list[Pairs]:
        """Under a protocol by class, those of each class, unless some results have none."""
        truth = self._truth
        if truth.protocol.by_class:
            numbers = {truth_name(self._sequence, number): number for number in truth.protocol.classes or ()}
            results = in_true_numbers(results, claims, numbers)
            if NO_CLASS not in results.classes:
                by_class = {number: results[results.classes == number] for number in numbers.values()}
                return [prepared(truth, own, self._indices, number)[0] for number, own in by_class.items()]
        return [prepared(truth, results, self._indices)[0]]


def _tally(pairs: Pairs, iou: float, metric: Metric) -> Tally:
    unmatched = Tally(objects=len(pairs.truth), results=len(pairs.results))
    if not unmatched.objects or not unmatched.results:
        return unmatched
    if metric == "MOTA":
        matching = ClearMatching.of(pairs, iou)
        return replace(unmatched, matches=int((matching.chosen >= 0).sum()), switches=int(matching.switched.sum()))
    matcher = Matcher(pairs, Ids.renumbered(pairs.truth.ids), Ids.renumbered(pairs.results.ids), iou)
    if metric == "IDF1":
        return replace(unmatched, matches=len(matcher.identity().ious))
    matches, association = _hota_sums(matcher)
    return replace(unmatched, matches=matches, association=association)


def _hota_sums(matcher: Matcher) -> tuple[Array, Array]:
    """At each threshold, the number of matches and the sum of their association scores."""
    matches = matcher.hota()
    id_count = len(matcher.results)
    id_pairs, pair_of_match = np.unique(matches.true_ids * id_count + matches.result_ids, return_inverse=True)
    thresholds_met = np.searchsorted(ALPHAS - EPSILON, matches.ious, side="right")
    histogram = np.zeros((len(id_pairs), len(ALPHAS) + 1))
    np.add.at(histogram, (pair_of_match, thresholds_met), 1.0)
    # For each pair of ids and each threshold: its matches, less those that fall short of the threshold.
    counts = histogram.sum(1, keepdims=True) - histogram.cumsum(1)[:, :-1]

    lengths = matcher.truth.lengths[id_pairs // id_count] + matcher.results.lengths[id_pairs % id_count]
    association_scores = counts / (lengths[:, None] - counts)
    return counts.sum(0), (counts * association_scores).sum(0)
