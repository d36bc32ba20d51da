"""`command`: any external program, run on a thinned MOTChallenge copy of each sequence."""

import os
import re
import shlex
import signal
import subprocess
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import DirectoryPath, Field, field_validator

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.digests import digest
from lbt_harness.files import cache_folder, file_name
from lbt_harness.formats import mot
from lbt_harness.formats.sequence import write_sequence


class Command(lbt.Tracker):
    """Runs an external program on a thinned copy of each sequence, and takes the results that it writes."""

    offline = True  # It is given the whole sequence, so it may look ahead.

    class Options(lbt.Options):
        args: tuple[str, ...] = Field(min_length=1)
        """The program and its arguments; no shell reads them. Filled in: {root}, the folder that holds {sequence},
        {name}, {images}, {detections}, {fps}, and {output}, the file to write in {output_dir}."""
        timeout: float = Field(3600, gt=0)
        """Seconds for one sequence."""
        cwd: DirectoryPath | None = None
        """The folder to run it in."""

        @field_validator("args", mode="wrap")
        @classmethod
        def _words(cls, value: Any, handler: Any) -> Any:
            return handler(shlex.split(value) if isinstance(value, str) else value)

    @classmethod
    def inputs(cls, options: Options) -> list[Path]:
        return [path for word in options.args if os.path.isfile(path := (options.cwd or Path()) / word)]  # noqa: PTH113

    def __init__(self, options: Options, context: lbt.Context) -> None:
        super().__init__(options, context)
        if context.sequence is None:
            raise lbt.UsageError("an external program needs a whole sequence, not a stream")
        self.sequence, self.seen = context.sequence, list[tuple[int, lbt.Tracks]]()

    def update(self, detections: lbt.Detections, frame: lbt.Frame) -> lbt.Tracks:
        self.seen.append(
            (
                len(self.seen),
                lbt.Tracks.of([-1] * len(detections), detections.boxes, detections.scores, detections.classes),
            )
        )
        return lbt.Tracks.of()

    def finish(self, results: lbt.Table, frames: Array) -> lbt.Table:
        name, detections = file_name(self.sequence.name), lbt.Table.stack(self.seen)
        key = digest([self.options.model_dump(), frames.tolist(), detections.boxes.sum()])[:8]
        log = (self.context.folder or cache_folder()) / "logs" / f"{name}-{key}.log"
        self.context.notes["log"] = str(log)
        with TemporaryDirectory(prefix="lbt-harness-") as scratch:
            folder, output = Path(scratch, "sequences", name), Path(scratch, "results", f"{name}.txt")
            write_sequence(folder, self.sequence, frames, self.context.fps, detections)
            output.parent.mkdir()
            places = {
                "root": folder.parent,
                "sequence": folder,
                "name": name,
                "images": folder / "img1",
                "fps": f"{self.context.fps:g}",
            }
            places |= {"detections": folder / "det" / "det.txt", "output": output, "output_dir": output.parent}
            self._run(
                [
                    re.sub(r"\{(\w+)\}", lambda found: str(places.get(found[1], found[0])), word)
                    for word in self.options.args
                ],
                log,
            )
            if not output.is_file():
                raise lbt.PluginError(f"{self.options.args[0]} wrote no {{output}} for {name}; its log is {log}")
            table = mot.read_results(
                output, mot.Extent(len(frames), "its thinned copy", option="a wrapper that adds 1")
            )
        return replace(table, frames=frames[table.frames])

    def _run(self, words: list[str], log: Path) -> None:
        log.parent.mkdir(parents=True, exist_ok=True)
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stderr": subprocess.STDOUT}
        with (
            log.open("wb") as file,
            subprocess.Popen(words, cwd=self.options.cwd, stdout=file, start_new_session=True, **streams) as process,
        ):
            try:
                failure = process.wait(self.options.timeout) and f"exited with {process.returncode}"
            except subprocess.TimeoutExpired:
                failure = f"ran past its timeout of {self.options.timeout:g} s"
            finally:
                with suppress(ProcessLookupError):  # Its children go with it.
                    os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()
        if failure:
            raise lbt.PluginError(f"{words[0]} {failure} on {self.sequence.name}; its log is {log}")
