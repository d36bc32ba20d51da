"""The folder that a run is saved in: `run.json`, `tracks.csv`, `data/<sequence>.txt`, and any rendered videos."""

import json
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path

from lbt_harness.contracts import Sequence
from lbt_harness.errors import InputError
from lbt_harness.files import atomic, file_name, write_text
from lbt_harness.formats.mot import results_text
from lbt_harness.formats.tidy import NamedTracks, csv_chunks
from lbt_harness.storage import outputs
from lbt_harness.storage.records.run import Request, RunRecord
from lbt_harness.storage.results import read_run, to_json

TIDY_TRACKS = "tracks.csv"


def tracks_name(sequence: str) -> str:
    return f"data/{file_name(sequence)}.txt"


def video_name(sequence: str) -> str:
    """Never the source's own name, since the folder may be the source's."""
    return f"{file_name(sequence)}-tracks.mp4"


class RunFolder:
    """Made once the folder is claimed, and before any work, so that a refusal costs nothing."""

    def __init__(
        self, out: Path, request: Request, sequences: list[Sequence], inputs: list[Path], render: bool, overwrite: bool
    ) -> None:
        """`inputs` are the files and folders that the run's plugins read."""
        self.out = out
        self.overwrite = overwrite
        names = ["run.json", TIDY_TRACKS, *(tracks_name(sequence.name) for sequence in sequences)]
        if render:
            names += [video_name(sequence.name) for sequence in sequences]
        earlier = self._earlier_run()
        self.earlier_files = _files_of(earlier) if earlier else []
        outputs.require_no_inputs((out / name for name in names), chain(inputs, _inputs(sequences)))
        if overwrite:
            return
        if earlier and earlier.request.is_of_a_camera:
            raise outputs.refusal(f"{out} holds a camera's run, which cannot be repeated")
        if earlier and not _is_same(_as_saved(request), _as_saved(earlier.request)):
            raise outputs.refusal(f"{out} holds the results of another command")
        if (out / "reproduce.toml").exists() or any((out / "cells").glob("*.safetensors")):
            raise outputs.refusal(f"{out} holds a study")
        others = [f"data/{path.name}" for path in sorted((out / "data").glob("*.txt"))]  # They would be scored too.
        outputs.require_own(out, names + others, self.earlier_files)

    def save(self, run: RunRecord, tracks: list[NamedTracks]) -> RunRecord:
        """Returns the run with its `files`.

        Every file is drafted before any is replaced, so a full disk leaves an earlier run whole.
        """
        written = ["run.json", *(tracks_name(each.sequence) for each in tracks), TIDY_TRACKS]
        left_over = [name for name in self.earlier_files if name not in written]
        run = replace(run, files=written if self.overwrite else written + left_over)
        with ExitStack() as drafts:
            draft = drafts.enter_context(atomic(self.out / "run.json"))
            draft.write_text(_text(run), "utf-8")
            for each in tracks:
                draft = drafts.enter_context(atomic(self.out / tracks_name(each.sequence)))
                draft.write_text(results_text(each.table), newline="\n")
            draft = drafts.enter_context(atomic(self.out / TIDY_TRACKS))
            with draft.open("wb") as file:
                file.writelines(csv_chunks(tracks))
        if self.overwrite:
            for name in left_over:
                (self.out / name).unlink(missing_ok=True)
        return run

    def add_video(self, run: RunRecord, sequence: str) -> RunRecord:
        """Returns the saved run, with the sequence's video among its `files`."""
        files = run.files or []
        if video_name(sequence) not in files:
            return self.save_record(replace(run, files=[*files, video_name(sequence)]))
        return run

    def save_record(self, run: RunRecord) -> RunRecord:
        write_text(self.out / "run.json", _text(run))
        return run

    def _earlier_run(self) -> RunRecord | None:
        if not (self.out / "run.json").exists():
            return None
        try:
            return read_run(self.out / "run.json")
        except InputError as error:
            if self.overwrite:
                return None
            cause, _, _remedy = str(error).partition("; ")
            raise outputs.refusal(cause) from error


def _text(run: RunRecord) -> str:
    return to_json(run.to_dict(), indent=2) + "\n"


def _inputs(sequences: list[Sequence]) -> Iterable[Path]:
    return (path for sequence in sequences for path in sequence.files())


def _files_of(run: RunRecord) -> list[str]:
    """Names are made from the run's sequences, and never taken from the file as they stand."""
    sequences = run.config.sequences
    listed = run.files or []
    optional = [name for name in (TIDY_TRACKS, *map(video_name, sequences)) if name in listed]
    return ["run.json", *map(tracks_name, sequences), *optional]


def _as_saved(request: Request) -> object:
    return json.loads(to_json(request.to_dict()))


def _is_same(now: object, earlier: object) -> bool:
    """Compares two JSON values. An option that was not recorded, since it did not exist then, was unset."""
    if not isinstance(now, dict) or not isinstance(earlier, dict):
        return now == earlier
    recorded_are_same = all(_is_same(now[key], earlier[key]) for key in now.keys() & earlier.keys())
    new_are_unset = all(_is_unset(now[key]) for key in now.keys() - earlier.keys())
    return recorded_are_same and new_are_unset


def _is_unset(value: object) -> bool:
    return value is None or value is False or value == "auto"
