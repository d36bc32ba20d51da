"""The formats of KITTI, BDD100K, VisDrone and UAVDT: a file for each sequence, at the top of the zip."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from lbt_harness.contracts import Table
from lbt_harness.errors import InputError, UsageError, first_few
from lbt_harness.exporting.saved import SavedSequence
from lbt_harness.formats import bdd100k, kitti, visdrone
from lbt_harness.formats.mot import plain_text
from lbt_harness.formats.synonyms import among
from lbt_harness.scoring.fit.classes import DROP, NONE

KITTI_TEST = tuple(f"{number:04}" for number in range(29))


@dataclass(frozen=True)
class Format:
    benchmark: str
    suffix: str
    text: Callable[[Table, SavedSequence], str]
    classes: Mapping[str, int] | None = None
    """The benchmark's number for each name of a class, if its files have classes."""

    def tracks(self, sequence: SavedSequence) -> tuple[Table, list[str]]:
        """With the benchmark's class numbers, and the names of the classes that are left out for having none."""
        table = sequence.tracks()
        numbers = np.zeros(len(table), np.int64)
        kept = np.ones(len(table), bool)
        left_out = []
        for number in np.unique(table.classes).tolist():
            name = among(sequence.claims.claim(number), self.classes or ())
            is_of_class = table.classes == number
            if name == DROP:
                kept[is_of_class] = False
            elif self.classes is None:
                continue
            elif name in self.classes:
                numbers[is_of_class] = self.classes[name]
            elif name == NONE or name.isdecimal():
                raise InputError(
                    f"{sequence.folder}: {self.benchmark} wants each track's class by name, and some on "
                    f"{sequence.name} have none; repeat the run with --class-map={number}=car, or the like"
                )
            else:
                kept[is_of_class] = False
                left_out.append(name)
        return replace(table, classes=numbers)[kept], left_out


FORMATS = {
    "kitti": Format("KITTI", ".txt", lambda table, _: kitti.results_text(table), kitti.DETECTED_TYPES),
    "bdd100k": Format(
        "BDD100K", ".json", lambda table, each: bdd100k.results_text(table, each.name, each.length), bdd100k.NUMBERS
    ),
    "visdrone": Format("VisDrone", ".txt", lambda table, _: visdrone.results_text(table), visdrone.NUMBERS),
    "uavdt": Format("UAVDT", ".txt", lambda table, _: plain_text(table).replace(",-1\n", "\n")),
}
"""Each has the name of the data set whose runs take it by default."""

TEST_SEQUENCES = {"bdd100k": 400, "visdrone": 16}
"""How many sequences a server scores, where their names are not known here."""


def shortfalls(format: str, sequences: Mapping[str, SavedSequence], anyway: bool) -> Iterator[str]:
    """What the server would miss, for results on the benchmark's own test sequences, which have no labels."""
    benchmark = FORMATS[format].benchmark
    own = [each for each in sequences.values() if each.reader == format]
    test = [each.name for each in own if each.protocol is None]
    if format == "kitti" and own and not test:
        yield "These are KITTI's training sequences. Its server would score them as test sequences of the same names."
    if not test:
        return
    if format == "kitti" and (missing := [name for name in KITTI_TEST if name not in test]):
        fault = f"KITTI's server wants {len(KITTI_TEST)} files, and {len(missing)} are missing ({first_few(missing)})"
        if not anyway:
            raise UsageError(f"{fault}; run those and name all the runs' folders, or pass --anyway")
        yield f"The zip is no complete submission: {fault}."
    wanted = TEST_SEQUENCES.get(format)
    if wanted and len(test) != wanted:
        yield f"{benchmark}'s test set has {wanted} sequences, and the zip has {len(test)} that are without labels."
