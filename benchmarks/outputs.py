"""Writing `tracks.csv`."""

from pathlib import Path

import numpy as np
import pandas

from lbt_harness.formats.mot import Extent, read_results
from lbt_harness.formats.tidy import NamedTracks, csv_chunks
from measure import Rows, seconds, tiled


def tracks_csv(data: Path, scratch: Path) -> Rows:
    """Seconds to write MOT20-01's labels, tiled, beside pandas with the same columns."""
    tiled(data / "MOT20/MOT20-01/gt/gt.txt", scratch / "tiled.txt", across=4, over=8)
    table = read_results(scratch / "tiled.txt", Extent())
    table.boxes += np.random.default_rng(0).uniform(0, 1, table.boxes.shape)  # Labels are whole pixels; tracks are not.
    table.boxes = table.boxes.round(2)
    tracks = NamedTracks("MOT20-01", table, table.frames / 25, {})
    path = scratch / "tracks.csv"
    own = seconds(lambda: path.write_bytes(b"".join(csv_chunks([tracks]))))
    peer = seconds(pandas.DataFrame(tracks.columns()).to_csv, path, index=False)
    yield {"Rows": f"{len(table):,}", "lbt-harness": f"{own:.2f}", "DataFrame.to_csv": f"{peer:.2f}"}
