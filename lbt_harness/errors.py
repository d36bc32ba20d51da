"""Failures that a user can act on. Each message is one line: the cause, then the remedy."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

MOST_NAMED = 14


class HarnessError(Exception):
    """Any failure that needs no traceback. The command line exits with 1."""


class UsageError(HarnessError):
    """A wrong call: an unknown name, option or value. The command line exits with 2."""


class InputError(HarnessError):
    """A file that cannot be read as it stands. The message names the file, the line and the cause."""


class PluginError(HarnessError):
    """A plugin that failed to load, raised, or broke its contract."""


def suggest(name: str, known: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest known one, or else all of them."""
    names = sorted(known)
    if near := get_close_matches(name, names, n=1):
        return f"did you mean '{near[0]}'?"
    return f"choose from {', '.join(names)}" if names else "there are none"


def first_few(names: Iterable[str]) -> str:
    """Some of many names, for a message."""
    names = list(dict.fromkeys(names))
    listed = ", ".join(names[:MOST_NAMED])
    if len(names) > MOST_NAMED:
        listed += f" and {len(names) - MOST_NAMED} more"
    return listed


def describe(error: BaseException) -> str:
    """An error as one line."""
    text = " ".join(str(error).split())
    return text if isinstance(error, HarnessError) else f"{type(error).__name__}: {text}".removesuffix(": ")


@contextmanager
def blame(culprit: str) -> Iterator[None]:
    """Turn whatever someone else's code raises into a `PluginError` that names it."""
    try:
        yield
    except HarnessError:
        raise
    except (Exception, SystemExit) as error:
        raise PluginError(f"{culprit}: {describe(error)}") from error
