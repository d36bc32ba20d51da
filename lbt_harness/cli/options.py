"""The flags that several commands share. Those of a run follow from `lbt_harness.setup.options`."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

import click

from lbt_harness.setup.options import Declaration, Processing, declarations

PATH = click.Path(path_type=Path)

Command = TypeVar("Command", bound=Callable[..., object])


def _note_debug(ctx: click.Context, _: click.Parameter, value: bool) -> None:
    """`--debug` may stand before the command's name or after it."""
    if value:
        ctx.meta["debug"] = True


def flags(*groups: type) -> Callable[[Command], Command]:
    """A decorator that gives a command a flag for each option of the groups."""
    declared = [option for group in groups for option in declarations(group).values()]

    def decorate(command: Command) -> Command:
        for option in reversed(declared):
            command = _flag(option)(command)
        return command

    return decorate


def _flag(option: Declaration) -> Callable[[Command], Command]:
    """No flag has a default of its own, so that `given` can tell what was typed."""
    name = option.name.replace("_", "-")
    text = option.flag.help
    if option.annotation is bool and option.default:
        return click.option(f"--no-{name}", option.name, flag_value=False, default=None, help=text)
    if option.annotation is bool:
        return click.option(f"--{name}", is_flag=True, default=None, help=text)
    return click.option(
        f"--{name}", type=_click_type(option), multiple=option.is_repeatable, metavar=option.flag.metavar, help=text
    )


def _click_type(option: Declaration) -> click.ParamType:
    """What click cannot read, such as the numbers in `--fps 25,5,1`, is passed on as text."""
    wanted = _without_none(option.annotation)
    if get_origin(wanted) is Literal:
        return click.Choice(get_args(wanted))
    if wanted in (Path, tuple[Path, ...]):
        return PATH
    if wanted is int:
        return click.INT
    if wanted is float:
        return click.FLOAT
    return click.STRING


def _without_none(annotation: object) -> object:
    """`X` for `X | None`."""
    if get_origin(annotation) in (Union, UnionType) and get_args(annotation)[1:] == (NoneType,):
        return get_args(annotation)[0]
    return annotation


def results_layout(command: Command) -> Command:
    """The flags that say how another tool wrote its results."""
    first_frame = click.option(
        "--first-frame", type=int, metavar="N", help="The number that the results give to frame 1."
    )
    boxes = click.option(
        "--boxes", type=click.Choice(["sizes", "corners", "centres"]), help="What the results' columns 3 to 6 hold."
    )
    scale = click.option(
        "--scale", metavar="X[,Y]", help="Multiply the results' boxes, if they were made on resized images."
    )
    return first_frame(boxes(scale(command)))


def given(options: dict[str, Any]) -> dict[str, Any]:
    """What the user typed. The defaults live with the Python verbs."""
    return {key: value for key, value in options.items() if value is not None and value != ()}


@contextmanager
def quiet() -> Iterator[None]:
    """Whatever a plugin prints goes to standard error, so that standard output holds the result alone."""
    if sys.stdout is sys.__stdout__:
        _keep_stdout_from_native_code()
    with redirect_stdout(sys.stderr):
        yield


def _keep_stdout_from_native_code() -> None:
    """C libraries and child processes write to descriptor 1, some only at exit, so it is never given back to them."""
    sys.stdout.flush()
    sys.stdout = os.fdopen(os.dup(1), "w", encoding=sys.stdout.encoding, errors=sys.stdout.errors)
    os.dup2(2, 1)


debug = click.option(
    "--debug", is_flag=True, expose_value=False, callback=_note_debug, help="Show a traceback on failure."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON, and nothing else.")
overwrite = click.option("--overwrite", is_flag=True, help="Replace what --out holds.")
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler.")
plugin = _flag(declarations(Processing)["plugin"])
device = _flag(declarations(Processing)["device"])
