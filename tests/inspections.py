"""Inputs for the tests of `inspect`, and readers of what it writes."""

import csv
from collections import Counter
from pathlib import Path

import numpy as np

from helpers import as_results, sequence, walkers, write_rows

COUNTS = ("IDSW", "Frag", "FP", "FN")


def events(folder="out", **wanted):
    """The rows of events.csv that have these values."""
    with Path(folder, "events.csv").open(encoding="utf-8", newline="") as file:
        return [row for row in csv.DictReader(file) if wanted.items() <= row.items()]


def added_up(rows):
    """CLEAR's four counts, from rows of events.csv."""
    boxes = Counter()
    for row in rows:
        boxes[row["event"]] += int(row["boxes"])
    kinds = Counter(row["event"] for row in rows)
    return {
        "IDSW": kinds["id_switch"],
        "Frag": kinds["fragment"],
        "FP": boxes["false_track"] + boxes["false_stretch"],
        "FN": boxes["long_miss"] + boxes["short_miss"],
    }


def counts(figures):
    return {name: figures[name] for name in COUNTS}


def faulty_results():
    """For `walkers`, at 10 fps: one mistake of each kind.

    Walker 1 becomes id 7 at frame 11. Walker 2 is missed on frames 6 to 15. Walker 3's box strays on frames 20 and 21.
    Id 9 follows nothing on frames 3 to 5.
    """
    rows = as_results(walkers())
    frames, ids = rows[:, :2].T.copy()
    rows[(ids == 1) & (frames >= 11), 1] = 7
    rows[(ids == 3) & np.isin(frames, (20, 21)), 2] += 200
    ghost = [(frame, 9, 400, 300, 30, 60, 1, -1, -1, -1) for frame in (3, 4, 5)]
    return np.vstack([rows[~((ids == 2) & (frames >= 6) & (frames <= 15))], ghost])


def faulty_walk():
    """The data set `data`, with the results `faulty` and `perfect`."""
    sequence("data/walk", size=(480, 360))
    write_rows("faulty/walk.txt", faulty_results())
    write_rows("perfect/walk.txt", as_results(walkers()))
