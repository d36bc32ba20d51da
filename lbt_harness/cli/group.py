"""The command line: a thin layer over the Python verbs. Each command imports its work only when it runs."""

import atexit
import gc
import logging
import sys

import click

from lbt_harness.cli import cache, export, inspect, options, plugins, run, score, secrets, study, train, tune
from lbt_harness.errors import UsageError, describe

RESUMABLE = ("study", "tune", "train")


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        logger = logging.getLogger("lbt_harness")
        handler = _Messages()
        logger.addHandler(handler)
        try:
            return super().invoke(ctx)
        except click.UsageError as error:  # It quotes any word that it did not expect.
            message = secrets.hidden_in(error.message)
            if message == error.message:
                raise
            raise click.UsageError(message, error.ctx) from None
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except KeyboardInterrupt:
            hint = " Repeat the command to go on from here." if ctx.invoked_subcommand in RESUMABLE else ""
            click.echo(f"Interrupted.{hint}", err=True)
            ctx.exit(130)
        except Exception as error:
            if ctx.meta.get("debug"):
                raise
            click.echo(f"Error: {describe(error)}", err=True)
            ctx.exit(2 if isinstance(error, UsageError) else 1)
        finally:
            logger.removeHandler(handler)


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="lbt-harness")
@options.debug
def main() -> None:
    """Multi-object tracking, plain or localization-based (LBT), scored by TrackEval across frame rates.

    Try: lbt-harness run --tracker kiou --lbt d=3
    """
    # Going through all of numba's and SciPy's objects, while they load and at exit, takes a quarter of a short run.
    gc.set_threshold(2000, 10, 100)
    atexit.register(gc.freeze)


for command in (
    run.run,
    score.score,
    inspect.inspect,
    study.study,
    tune.tune,
    train.train,
    plugins.plugins,
    cache.cache,
    export.export,
):
    main.add_command(options.debug(secrets.refusing_stray_urls(command)))
