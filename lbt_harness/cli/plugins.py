from pathlib import Path

import click

from lbt_harness.cli import options
from lbt_harness.cli.description import Description
from lbt_harness.errors import PluginError, UsageError


@click.command()
@click.argument("words", nargs=-1, metavar="[NAME | check NAME]")
@click.option("--source", type=options.PATH, help="With check: data for a data set plugin to read.")
@options.plugin
@options.as_json
def plugins(words: tuple[str, ...], source: Path | None, plugin: tuple[Path, ...], as_json: bool) -> None:
    """List the plugins, show the options of NAME, or check that NAME keeps its contract."""
    match words:
        case ("check", spec):
            _check(spec, plugin, source, as_json)
        case ():
            _describe(None, plugin, as_json)
        case (name,) if name != "check":
            _describe(name, plugin, as_json)
        case _:
            raise UsageError("write 'plugins', 'plugins NAME' or 'plugins check NAME'")


def _describe(name: str | None, files: tuple[Path, ...], as_json: bool) -> None:
    """The plugins that are called `name`, with their options, or a list of all."""
    from lbt_harness.setup.choice import KINDS
    from lbt_harness.setup.registry import Registry
    from lbt_harness.storage.results import to_json

    with options.quiet():
        registry = Registry(files)
        if name is None:
            entries = [entry for kind in KINDS for entry in registry.entries(kind)]
        else:
            entries = registry.named(name)
        descriptions = [Description.of(entry) for entry in entries]

    problems = [problem.message for problem in registry.problems]
    if as_json:
        click.echo(to_json({"plugins": [each.record() for each in descriptions], "problems": problems}, 2))
    elif name is None:
        _show_list(descriptions)
    else:
        for description in descriptions:
            _show_options(description)
    for message in problems:
        click.echo(f"Problem: {message}", err=True)

    breaches = [problem.message for problem in registry.problems if problem.breach]
    breaches += [each.summary for each in descriptions if each.breach]
    if breaches:
        raise PluginError(breaches[0])


def _show_list(descriptions: list[Description]) -> None:
    from lbt_harness.cli.tables import show_table

    rows = []
    for description in descriptions:
        entry = description.entry
        name = f"{entry.name} *" if entry.default else entry.name
        rows.append((entry.kind, name, entry.package, description.summary))
    notes = ["* is a default. 'lbt-harness plugins NAME' shows the options."]
    show_table(("Kind", "Name", "Package", "Summary"), rows, notes=notes)


def _show_options(description: Description) -> None:
    from lbt_harness.cli.tables import show_table
    from lbt_harness.storage.results import to_json

    rows = []
    for name, option in description.options.items():
        default = to_json(option.default).strip('"').replace("null", "none")
        rows.append((name, default, option.help))
    entry = description.entry
    notes = [f"{verb.capitalize()}: {', '.join(cues)}." for verb, cues in description.cues.items() if cues]
    if entry.kind == "tracker" and description.options:
        from lbt_harness.studies.tuning.ranges import declared_ranges

        if ranges := declared_ranges(entry.plugin.Options, str(entry)):
            notes.append(f"tune searches: {' '.join(f'{name}={each}' for name, each in ranges.items())}")
    notes.append(f"From {entry.package} {entry.version}.")
    show_table(("Option", "Default", "Meaning"), rows, f"{entry.kind} {entry.name}: {description.summary}", notes)


def _check(spec: str, files: tuple[Path, ...], source: Path | None, as_json: bool) -> None:
    from lbt_harness import testing
    from lbt_harness.cli.tables import show_table
    from lbt_harness.storage.results import to_json

    with options.quiet():
        findings = testing.check(spec, plugin=files, source=source)
    if as_json:
        click.echo(to_json(findings, 2))
    else:
        show_table(("Check", "Result"), [(name, fault or "passed") for name, fault in findings.items()])
    failed = [name for name, fault in findings.items() if fault]
    if failed:
        raise PluginError(f"{spec} failed: {', '.join(failed)}")
