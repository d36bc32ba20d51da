"""The process that runs cells. It is apart from the study's own, so that a cell that crashes costs only itself."""

import logging
import os
import pickle
import signal
import traceback
from typing import BinaryIO

from lbt_harness.contracts import Truth
from lbt_harness.errors import describe
from lbt_harness.setup.keys import reads
from lbt_harness.studies.bench import Bench
from lbt_harness.studies.cell import Failure, Reply
from lbt_harness.studies.messages import Collector


def _take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """The pipes to the study, moved away from standard input and output, which a plugin may use."""
    requests = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, replies


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the study's to handle.
    requests, replies = _take_pipes()
    collector = Collector()
    logging.getLogger("lbt_harness").addHandler(collector)
    reads.watch()  # A class that was passed from Python is imported as its request is read.
    benches: dict[int, Bench] = {}
    truths: dict[tuple[int, str], Truth] = {}
    while True:
        request = pickle.load(requests)
        answer: object
        try:
            job, task, truth = pickle.loads(request)
            if task.source not in benches:
                benches[task.source] = Bench(job, job.sources[task.source])
            if truth is not None:  # It comes with a sequence's first task alone.
                # Loaded after the bench has run the plugin files, which may define its protocol.
                truths[task.source, task.sequence] = pickle.loads(truth)
            answer = task.perform(benches[task.source], truths[task.source, task.sequence])
        except Exception as error:
            message = describe(error)
            out_of_memory = "MemoryError" in message or "out of memory" in message
            answer = Failure(message, traceback.format_exc(), out_of_memory)
        pickle.dump(Reply(answer, tuple(collector.messages)), replies)
        replies.flush()
        collector.messages.clear()


if __name__ == "__main__":
    try:
        main()
    except (EOFError, BrokenPipeError):  # The study is gone. A plugin's threads must not keep this process alive.
        os._exit(0)
