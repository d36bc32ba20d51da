"""The `motchallenge` format: a text file for each sequence, laid out as the benchmark's server wants."""

import re
from collections.abc import Mapping

from lbt_harness.errors import UsageError, first_few
from lbt_harness.exporting.saved import SavedSequence
from lbt_harness.exporting.servers import SPORTSMOT_NAME, SPORTSMOT_TEST, Server, server_for
from lbt_harness.files import file_name


def lay_out(
    sequences: Mapping[str, SavedSequence], *, private: bool, anyway: bool
) -> tuple[dict[str, SavedSequence], list[str]]:
    """The tracks to write at each path, and what the user should know of them.

    Only a server can score test sequences, so results that hold one must be all that it wants. Others may be meant for
    any scorer, and are packed as they are.
    """
    server = server_for(sequences)
    if server is None:
        return {f"{file_name(name)}.txt": each for name, each in sequences.items()}, _sportsmot_notes(sequences)
    notes = []
    is_submission = any(server.video(name) in server.test for name in sequences)
    if is_submission and server.detectors:
        given = sequences
        sequences = _with_copies(server, given, private)
        if copies := sequences.keys() - given.keys():
            notes.append(
                f"The detections are private, so {len(copies)} files that {server.name}'s server wants are copies of "
                "the same video's results."
            )
    if fault := _fault(server, sequences):
        if is_submission and not anyway:
            raise UsageError(f"{fault}; {_remedy(server, sequences)}, or pass --anyway")
        notes.append(f"The zip is no complete submission: {fault}.")
    return {f"{server.folder}{file_name(name)}.txt": each for name, each in sequences.items()}, notes


def _sportsmot_notes(sequences: Mapping[str, SavedSequence]) -> list[str]:
    """Its test sequences are known by having no labels."""
    test = [name for name, each in sequences.items() if each.protocol is None and re.fullmatch(SPORTSMOT_NAME, name)]
    if not test or len(test) == len(sequences) == SPORTSMOT_TEST:
        return []
    return [
        f"SportsMOT's server wants its {SPORTSMOT_TEST} test sequences and no others, and the zip has {len(test)} "
        f"without labels among {len(sequences)}."
    ]


def _with_copies(server: Server, sequences: Mapping[str, SavedSequence], private: bool) -> dict[str, SavedSequence]:
    """A video's copies differ only in their public detections, so results that used none hold for all of them."""
    filled = dict(sequences)
    for name, sequence in sequences.items():
        video = server.video(name)
        if video and (private or sequence.private):
            filled.pop(video, None)  # Some downloads name a sequence by its video alone. The server does not.
            for copy in server.copies(video):
                filled.setdefault(copy, sequence)
    return filled


def _fault(server: Server, sequences: Mapping[str, SavedSequence]) -> str | None:
    wanted = server.wanted()
    demand = f"{server.name}'s server wants {len(wanted)} files"
    if server.train:
        demand += ", for train and test"
    if server.detectors:
        demand += f" with each of {', '.join(server.detectors)}"
    if missing := server.missing(sequences):
        return f"{demand}, and {len(set(wanted) - sequences.keys())} are missing ({first_few(missing)})"
    if surplus := server.surplus(sequences):
        return f"{demand}, and no others ({first_few(surplus)})"
    return None


def _remedy(server: Server, sequences: Mapping[str, SavedSequence]) -> str:
    if not server.missing(sequences):
        return "leave those out of the run with --sequence"
    remedy = "run those and name all the runs' folders"
    if server.detectors and _with_copies(server, sequences, private=True).keys() != sequences.keys():
        remedy += ", pass --private if the detections are your own"
    return remedy
