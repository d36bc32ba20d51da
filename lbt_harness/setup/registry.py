"""Finds plugins by entry point and in local files. Built-ins come the same way as anyone's."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

import pluggy

from lbt_harness.errors import HarnessError, PluginError, UsageError, blame, describe, suggest
from lbt_harness.setup import hookspecs
from lbt_harness.setup.choice import KINDS, Choice, Entry, parse_spec
from lbt_harness.setup.keys import loading, reads
from lbt_harness.setup.options import Spec

_HOOKS = {f"register_{kind}s": kind for kind in KINDS}


@dataclass(frozen=True)
class Problem:
    message: str
    breach: bool
    """True for a broken rule, false for a package that merely failed to import."""


class Registry:
    """An installed package that fails is noted and the rest still work. A file that the user named must work."""

    def __init__(self, files: Iterable[Path | str] = ()) -> None:
        reads.watch()
        self._manager = pluggy.PluginManager(hookspecs.PROJECT)
        self._manager.add_hookspecs(hookspecs)
        self._entries: dict[tuple[str, str], Entry] = {}
        self._classes: dict[tuple[str, type], Entry] = {}
        self._clashes: dict[tuple[str, str], str] = {}
        self.problems: list[Problem] = []
        for point in entry_points(group=hookspecs.PROJECT):
            self._load_installed(point)
        paths = list(dict.fromkeys(Path(file).resolve() for file in files))
        loading.unload_outdated(paths)
        for file in paths:
            module, digest = loading.load(file)
            self._register(module, file.name, digest)

    def entries(self, kind: str) -> list[Entry]:
        return [entry for entry in self._entries.values() if entry.kind == kind]

    def entry(self, kind: str, name: str) -> Entry:
        if (kind, name) in self._clashes:
            raise PluginError(self._clashes[kind, name])
        if (kind, name) not in self._entries:
            raise self._unknown(kind, name, self.entries(kind))
        return self._entries[kind, name]

    def named(self, name: str) -> list[Entry]:
        """The plugins of any kind that are called `name`."""
        found = [self.entry(kind, name) for kind, known_name in self._entries if known_name == name]
        if not found:
            raise self._unknown("plugin", name, self._entries.values())
        return found

    def defaults(self, kind: str) -> list[Entry]:
        """The harness's own come first, so that installing a package never changes what a command means."""
        marked = (entry for entry in self.entries(kind) if entry.default)
        return sorted(marked, key=lambda entry: not entry.is_built_in)

    def choose(self, kind: str, spec: Spec | None = None) -> Choice:
        """The plugin that `spec` names with its options validated, or the default one."""
        if spec is None:
            spec = self.defaults(kind)[0].name
        named, options = parse_spec(spec)
        entry = self._entry_for_class(kind, named) if isinstance(named, type) else self.entry(kind, named)
        title = None
        if "label" not in entry.plugin.Options.model_fields:  # Otherwise `label` is the plugin's own option.
            title = options.pop("label", None)
        parsed = entry.plugin.Options.parse(options, str(entry))
        return Choice(entry.variant(parsed), parsed, str(title) if title else None)

    def _entry_for_class(self, kind: str, plugin: type) -> Entry:
        if (kind, plugin) not in self._classes:
            self._classes[kind, plugin] = Entry(kind, plugin.__name__, plugin, package=plugin.__module__, version="")
        return self._classes[kind, plugin]

    def _load_installed(self, point: EntryPoint) -> None:
        package = point.dist.name if point.dist else point.module
        version = point.dist.version if point.dist else ""
        try:
            with blame(f"{package} failed to import"):
                module = point.load()
        except HarnessError as error:
            self.problems.append(Problem(describe(error), breach=False))
            return
        try:
            self._register(module, package, version)
        except HarnessError as error:
            self.problems.append(Problem(describe(error), breach=True))

    def _unknown(self, kind: str, name: str, known: Iterable[Entry]) -> UsageError:
        problems = "".join(f" ({problem.message})" for problem in self.problems)
        return UsageError(f"no {kind} is called '{name}'; {suggest(name, {entry.name for entry in known})}{problems}")

    def _register(self, module: object, package: str, version: str) -> None:
        with blame(f"{package} failed to register"):
            self._manager.register(module)
            callers = self._manager.get_hookcallers(module) or []
            if not callers:
                raise PluginError(f"{package} registers nothing; mark register_trackers or another hook with @hookimpl")
            for caller in callers:
                if caller.name not in _HOOKS:
                    raise PluginError(f"{package} has an unknown hook '{caller.name}'; {suggest(caller.name, _HOOKS)}")
            others = self._manager.get_plugins() - {module}
            for caller in callers:
                register = partial(self._add, _HOOKS[caller.name], package, version)
                self._manager.subset_hook_caller(caller.name, others)(register=register)

    def _add(
        self, kind: str, package: str, version: str, name: str, plugin: type | str, *, default: bool = False
    ) -> None:
        entry: Entry = Entry(kind, name, plugin, package, version, default)
        first = self._entries.get((kind, name))
        if first:
            clash = f"{entry} is registered by both {first.package} and {package}; rename or remove one"
            self._clashes[kind, name] = clash
            raise PluginError(clash)
        self._entries[kind, name] = entry
