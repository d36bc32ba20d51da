"""A registered plugin, and one chosen with its options."""

import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any, Generic, TypeVar, cast

from lbt_harness.contracts import (
    CONTRACT,
    Capabilities,
    Context,
    Dataset,
    Detector,
    Embedder,
    Localizer,
    Options,
    Plugin,
    Sequence,
    Tracker,
)
from lbt_harness.digests.code import Code
from lbt_harness.digests.objects import Reach
from lbt_harness.errors import PluginError, UsageError, blame
from lbt_harness.setup.options import Spec

KINDS: dict[str, type[Plugin]] = {
    "tracker": Tracker,
    "detector": Detector,
    "localizer": Localizer,
    "embedder": Embedder,
    "dataset": Dataset,
}

OWN_PACKAGE = "lbt-harness"

PluginType = TypeVar("PluginType", bound=Plugin, covariant=True)


def parse_pairs(text: str) -> dict[str, str]:
    """`key=value,key=value`. A comma that no `key=` follows belongs to the value."""
    pairs: dict[str, str] = {}
    for item in filter(None, re.split(r",\s*(?=[A-Za-z_][\w-]*=)", text)):
        key, equals, value = item.partition("=")
        key = key.strip().replace("-", "_")
        if not equals or key in pairs:
            raise UsageError(f"cannot read '{text}'; write each option once, as key=value,key=value")
        pairs[key] = value
    return pairs


def parse_spec(spec: Spec) -> tuple[str | type, dict[str, object]]:
    """The name or class in `spec`, and its options."""
    if isinstance(spec, str):
        name, _, pairs = spec.partition(":")
        return name, dict(parse_pairs(pairs))
    if isinstance(spec, Mapping):
        options = dict(spec)
        named = options.pop("name", "")
        return named if isinstance(named, type) else str(named), options
    return spec, {}


@dataclass
class Entry(Generic[PluginType]):
    kind: str
    name: str
    target: type | str
    """The class, or `module:Class`."""
    package: str
    version: str
    """Its package's, or a digest of its file. Empty for a class that was passed from Python."""
    default: bool = False
    _variants: "dict[type | str, Entry[PluginType]]" = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    def __str__(self) -> str:
        return f"{self.kind} '{self.name}'"

    @property
    def is_built_in(self) -> bool:
        return self.package == OWN_PACKAGE

    @cached_property
    def plugin(self) -> type[PluginType]:
        """The class, imported and checked on first use."""
        with blame(f"{self} of {self.package} failed to import"):
            plugin = resolve_name(self.target) if isinstance(self.target, str) else self.target
        base = KINDS[self.kind]
        if not (isinstance(plugin, type) and issubclass(plugin, base) and issubclass(plugin.Options, Options)):
            raise PluginError(
                f"{self} of {self.package} must subclass lbt.{base.__name__}, and its Options lbt.Options"
            )
        if plugin.contract != CONTRACT:
            raise PluginError(
                f"{self} of {self.package} is written for contract {plugin.contract}, and this release has contract "
                f"{CONTRACT}; install matching versions"
            )
        return cast(type[PluginType], plugin)

    def variant(self, options: Options) -> "Entry[PluginType]":
        """Itself or, if the plugin hands these options to another class, that class under the same name."""
        with blame(f"{self} failed to start"):
            target = self.plugin.variant(options)
        if target is None:
            return self
        if target not in self._variants:
            self._variants[target] = replace(self, target=target)
        return self._variants[target]

    @cached_property
    def reach(self) -> Reach:
        """The class as it is in memory."""
        return Reach(self.plugin)

    @cached_property
    def code(self) -> Code:
        """The source of the class, of its bases, and of all that they import."""
        modules = self._defining_modules()
        code = Code.of(
            files=[Path(str(module.__file__)) for module in modules] + list(self.reach.files),
            modules=[module.__name__ for module in modules if module.__spec__] + list(self.reach.modules),
            packages={module.__name__.partition(".")[0] for module in modules},
        )
        if "device" in self.reach.attributes:
            code.uses_device = True
        return code

    def _defining_modules(self) -> list[ModuleType]:
        """Of the class and its bases. The user's script is left out, since most of it is not the plugin."""
        names = {base.__module__ for base in self.plugin.__mro__ if issubclass(base, Plugin)} - {"__main__"}
        modules = [sys.modules.get(name) for name in sorted(names)]
        return [module for module in modules if module and getattr(module, "__file__", None)]


@dataclass(frozen=True)
class Choice(Generic[PluginType]):
    entry: Entry[PluginType]
    options: Options
    title: str | None = None
    """What the user calls it, by `label=` among its options."""

    def __str__(self) -> str:
        return str(self.entry)

    @property
    def label(self) -> str:
        return self.title or self.typed

    @property
    def typed(self) -> str:
        """The name and the options that differ from their defaults, as the command line takes them."""
        changed = self.options.model_dump(mode="json", exclude_defaults=True)
        if not changed:
            return self.entry.name
        pairs = [f"{key}={_as_typed(value)}" for key, value in changed.items()]
        return f"{self.entry.name}:{','.join(pairs)}"

    def capabilities(self, sequence: Sequence | None) -> Capabilities:
        """What it needs and supplies with these options, asked without building it."""
        with blame(f"{self} failed to start"):
            return self.entry.plugin.capabilities(self.options, sequence)

    def build(self, context: Context) -> PluginType:
        context.built.append(self)
        with blame(f"{self} failed to start"):
            return self.entry.plugin(self.options, context)

    def spec(self) -> dict[str, Any]:
        """What `Registry.choose` turns back into this choice."""
        spec = {"name": self.entry.name}
        for key, value in self.options.model_dump(mode="json", exclude_defaults=True).items():
            spec[key] = "none" if value is None else value
        if self.title:
            spec["label"] = self.title
        return spec


def _as_typed(value: object) -> str:
    """An option's value as it is written on the command line."""
    if isinstance(value, list):
        return ",".join(map(str, value))
    return str(value)
