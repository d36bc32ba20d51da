"""Which detections `public` replays: a set that is stored with the sequence, or a file anywhere."""

from dataclasses import replace
from pathlib import Path
from weakref import WeakKeyDictionary

from pydantic import Field

import lbt_harness as lbt
from lbt_harness import limits
from lbt_harness.formats import mot
from lbt_harness.formats.boxes import BoxForm, Layout, Scale
from lbt_harness.formats.lookup import boxes_for
from lbt_harness.formats.own_layout import as_stated, own_file


class FileOptions(lbt.Options):
    file: str | None = None
    """A file in det/, a data set's name for a detector, or the path of any file or folder of detections."""
    first_frame: int | None = Field(None, ge=-limits.FRAMES, le=limits.FRAMES)
    """For a path: the number that it gives to frame 1."""
    boxes: Layout | None = None
    """For a path: what columns 3 to 6 hold. By default, left, top and the sizes."""
    scale: Scale | None = None
    """For a path: multiplies its boxes, by one factor or by x,y."""

    @property
    def path(self) -> Path | None:
        return Path(self.file) if self.file and Path(self.file).exists() else None

    @property
    def says_how_to_read(self) -> bool:
        return (self.first_frame, self.boxes, self.scale) != (None, None, None)


_read: WeakKeyDictionary[lbt.Sequence, dict[str, lbt.Table]] = WeakKeyDictionary()
"""By the options. A run asks for a sequence's detections several times."""


def stored_detections(sequence: lbt.Sequence, options: FileOptions) -> lbt.Table:
    """A bare name is that of a stored set, if the sequence has one, and otherwise a path."""
    path = options.path
    is_bare_name = options.file is None or Path(options.file).name == options.file
    if path is None and (options.says_how_to_read or not is_bare_name):
        raise lbt.UsageError(_no_such_path(options))
    if is_bare_name and not options.says_how_to_read:
        try:
            return sequence.detections(options.file)
        except lbt.HarnessError as error:
            if path is None and options.file and sequence.detector is None:
                raise lbt.UsageError(_no_such_path(options)) from error
            if path is None:
                raise
    assert path
    known = _read.setdefault(sequence, {})
    key = options.model_dump_json(include=set(FileOptions.model_fields))
    if key not in known:
        known[key] = _from_path(path, sequence, options)
    return known[key]


def _no_such_path(options: FileOptions) -> str:
    if options.file is None:
        return "public: first_frame, boxes and scale are for a file=PATH; for det/, --dataset has such options"
    return f"public: {options.file} does not exist"


def _from_path(path: Path, sequence: lbt.Sequence, options: FileOptions) -> lbt.Table:
    prefix = f"--detector public:file={options.file},"
    form = BoxForm(options.boxes, options.scale, prefix)
    extent = mot.Extent.of(sequence, f"{prefix}first_frame=0", options.first_frame, form)
    file = own_file(path, sequence)
    if file and (own := sequence.detections_in(file, options.first_frame)) is not None:
        table = as_stated(own, form, file)
    else:
        table = boxes_for(path, sequence, "detections", sequence.chosen).detections(extent, sequence)
    notes = table.notes
    if len(table) and table.frames[-1] >= sequence.length:
        notes += (f"they run to frame {table.frames[-1] + 1}, and are tracked to the last, {sequence.length}",)
    return replace(table, notes=notes, option=prefix)
