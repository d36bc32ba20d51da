"""Keeps a camera's password out of messages and file names when a command is mistyped."""

import re
from typing import Any

import click

from lbt_harness.errors import UsageError
from lbt_harness.setup.address import HIDDEN, is_url, without_secrets


def refusing_stray_urls(command: click.Command) -> click.Command:
    """An option whose value was forgotten takes the URL after it. It would quote it, or name a folder after it."""
    work = command.callback
    assert work

    def checked(**values: Any) -> Any:
        for parameter in command.params:
            if parameter.name != "source":
                _refuse_urls(parameter.opts[0], values.get(str(parameter.name)))
        return work(**values)

    command.callback = checked
    return command


def hidden_in(message: str) -> str:
    """For click's messages. A shell splits a password at its spaces, and click quotes the words that are left over."""
    if left_over := re.match(r"(Got unexpected extra arguments?) \((?!\w+://).*@(.*)", message):
        return f"{left_over[1]} ({HIDDEN}@{without_secrets(left_over[2])}; put a URL in quotes"
    return without_secrets(message)


def _refuse_urls(name: str, value: object) -> None:
    for each in value if isinstance(value, tuple) else [value]:
        if is_url(str(each)):
            raise UsageError(f"{without_secrets(str(each))} was given as {name}; only 'run URL --live' reads a URL")
