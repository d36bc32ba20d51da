"""Small data sets and ways to call the product."""

import json
import os
import re
import subprocess
import sys
import textwrap
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from click.testing import CliRunner

import lbt_harness as lbt
from lbt_harness.cli import main
from lbt_harness.setup.registry import Registry

ROOT = Path(__file__).parents[1]
HARNESS = [sys.executable, "-m", "lbt_harness"]
SMALL_DEMO = "demo:frames=24"


def cli(*words, code=0):
    result = CliRunner().invoke(main, list(map(str, words)))
    assert result.exit_code == code, result.output
    return result


def cli_json(*words, code=0):
    return json.loads(cli(*words, "--json", code=code).stdout)


def refused(*words, code=1):
    """The one line of a failure."""
    (line,) = (line for line in cli(*words, code=code).stderr.splitlines() if not line.startswith("Compiling"))
    return line


def files(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def process(*words, code=0, **environment):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, env=os.environ | environment)
    assert done.returncode == code, done.stdout + done.stderr
    return done


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text), "utf-8")
    return path


def write_rows(path, rows):
    return write(path, "".join(",".join(f"{value:.15g}" for value in row) + "\n" for row in rows))


def markdown_table(out, title):
    """The header and the rows."""
    section = Path(out, "tables.md").read_text().split(f"## {title}\n")[1].split("## ")[0]
    header, _, *rows = ([cell.strip() for cell in line[1:-1].split("|")] for line in re.findall(r"\|.*\|", section))
    return header, rows


def walkers(frames=30, count=3):
    """Ground-truth rows of objects that move steadily, far apart."""
    return np.array(
        [(f, k + 1, 20.5 + 2 * f, 10.25 + 100 * k, 30, 60, 1, 1, 1) for f in range(1, frames + 1) for k in range(count)]
    )


def as_detections(rows, score=0.9):
    return np.column_stack([rows[:, 0], -np.ones(len(rows)), rows[:, 2:6], np.broadcast_to(score, len(rows))])


def as_results(rows):
    return np.column_stack([rows[:, :6], np.tile((1, -1, -1, -1), (len(rows), 1))])


def changed(rows, column, value):
    rows = rows.copy()
    rows[:, column] = value
    return rows


def sequence(folder="data/walk", truth=None, detections=None, fps=10, length=None, size=None):
    truth = walkers() if truth is None else truth
    write_rows(f"{folder}/gt/gt.txt", truth)
    write_rows(f"{folder}/det/det.txt", as_detections(truth) if detections is None else detections)
    if fps:
        info = f"[Sequence]\nframeRate={fps}\nseqLength={length or int(truth[:, 0].max())}\n"
        write(f"{folder}/seqinfo.ini", info + (f"imWidth={size[0]}\nimHeight={size[1]}\n" if size else ""))
    return Path(folder)


def build(kind, spec, **context):
    registry = Registry()
    return registry.choose(kind, spec).build(lbt.Context(registry=registry, **context))


def write_video(path, images, fps=25, milliseconds=None, rotation=0, **options):
    with av.open(str(path), "w", **options) as container:
        stream = container.add_stream("libx264", fps, {"crf": "4"}, width=images[0].shape[1], height=images[0].shape[0])
        if milliseconds:
            stream.codec_context.time_base = Fraction(1, 1000)
        if rotation:
            stream.set_display_rotation(rotation)
        for number, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(image, "bgr24")
            if milliseconds:
                frame.pts, frame.time_base = milliseconds[number], Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return Path(path)
