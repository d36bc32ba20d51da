"""`command`: any external program, run on a thinned MOTChallenge copy of each sequence."""

import os
import re
import shlex
import shutil
import sys
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import DirectoryPath, Field, ValidatorFunctionWrapHandler, field_validator

import lbt_harness as lbt
from lbt_harness import Array
from lbt_harness.digests import digest
from lbt_harness.files import cache_folder, file_name
from lbt_harness.formats import mot
from lbt_harness.formats.sequence import write_sequence
from lbt_plugins.trackers import _supervisor


def split_words(line: str) -> list[str]:
    """As a POSIX shell splits a line, except that on Windows a backslash is part of a path and escapes nothing."""
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    if sys.platform == "win32":
        lexer.escape = ""
    return list(lexer)


class Command(lbt.Tracker):
    """Runs an external program on a thinned copy of each sequence, and takes the results that it writes."""

    offline = True  # It is given the whole sequence, so it may look ahead.
    reports_online = False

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
        def _words(cls, value: object, validate: ValidatorFunctionWrapHandler) -> object:
            if isinstance(value, str):
                value = split_words(value)
            return validate(value)

    @classmethod
    def inputs(cls, options: Options) -> list[Path]:
        """The program, and the files and Python modules that its arguments name."""
        names = [shutil.which(options.args[0]) or ""]
        names += [word.rpartition("=")[2] for word in options.args]  # Of `--config=FILE`, the file.
        for flag, module in pairwise(options.args):
            if flag == "-m":
                stem = module.replace(".", "/")
                names += [f"{stem}.py", f"{stem}/__main__.py"]
        folder = options.cwd or Path()
        paths = [folder / name for name in names]
        return [path for path in paths if os.path.isfile(path)]  # noqa: PTH113 (`is_file` raises on a long word)

    def __init__(self, options: Options, context: lbt.Context) -> None:
        super().__init__(options, context)
        if context.sequence is None:
            raise lbt.UsageError("an external program needs a whole sequence, not a stream")
        self.sequence = context.sequence
        self.detections: list[lbt.Tracks] = []
        """Those of each frame so far, as tracks without ids."""

    def update(self, detections: lbt.Detections, frame: lbt.Frame) -> lbt.Tracks:
        no_ids = [-1] * len(detections)
        self.detections.append(lbt.Tracks.of(no_ids, detections.boxes, detections.scores, detections.classes))
        return lbt.Tracks.of()

    def finish(self, results: lbt.Table, frames: Array) -> lbt.Table:
        name = file_name(self.sequence.name)
        detections = lbt.Table.stack(list(enumerate(self.detections)))
        log = self._log_file(name, frames, detections)
        self.context.notes["log"] = str(log)
        with TemporaryDirectory(prefix="lbt-harness-") as scratch:
            folder = Path(scratch, "sequences", name)
            write_sequence(folder, self.sequence, frames, self.context.fps, detections)
            output = Path(scratch, "results", f"{name}.txt")
            output.parent.mkdir()
            self._run(self._words(folder, output), scratch, log)
            if not output.is_file():
                raise lbt.PluginError(f"{self.options.args[0]} wrote no {{output}} for {name}; its log is {log}")
            extent = mot.Extent(
                len(frames), "its thinned copy", option="a wrapper that adds 1", size=self.sequence.size
            )
            table = mot.read_results(output, extent)
        return replace(table, frames=frames[table.frames])

    def _log_file(self, name: str, frames: Array, detections: lbt.Table) -> Path:
        """The runs of a study share a folder, so the file is named for what sets this one apart."""
        key = digest([self.options.model_dump(), frames.tolist(), detections.boxes.sum()])[:8]
        folder = (self.context.folder or cache_folder()) / "logs"
        folder.mkdir(parents=True, exist_ok=True)
        return folder / f"{name}-{key}.log"

    def _words(self, folder: Path, output: Path) -> list[str]:
        """`args`, with the names in braces filled in."""
        values = {
            "root": folder.parent,
            "sequence": folder,
            "name": folder.name,
            "images": folder / "img1",
            "detections": folder / "det" / "det.txt",
            "fps": f"{self.context.fps:g}",
            "output": output,
            "output_dir": output.parent,
        }

        def filled(placeholder: re.Match[str]) -> str:
            return str(values.get(placeholder[1], placeholder[0]))  # Other names in braces stay as they are.

        return [re.sub(r"\{(\w+)\}", filled, word) for word in self.options.args]

    def _run(self, words: list[str], scratch: str, log: Path) -> None:
        cwd = str(self.options.cwd) if self.options.cwd else None
        with log.open("wb") as file:
            failure = _supervisor.run(_supervisor.Program(words, cwd, self.options.timeout, scratch), file)
        if failure:
            raise lbt.PluginError(f"{words[0]} {failure} on {self.sequence.name}; its log is {log}")
