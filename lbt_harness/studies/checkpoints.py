"""`--checkpoints DIR` gives each tracker the file that the study's `[weights]` table names for it."""

import logging
from pathlib import Path

from lbt_harness.errors import InputError, UsageError
from lbt_harness.setup.choice import parse_spec
from lbt_harness.setup.options import Spec
from lbt_harness.setup.registry import Registry
from lbt_harness.studies.plan import Plan

logger = logging.getLogger(__name__)


def with_checkpoints(plan: Plan, registry: Registry) -> Plan:
    """The same study with each file among its tracker's own options. A tracker that has `weights=` keeps them."""
    for name in plan.weights:
        registry.entry("tracker", name)  # Or a misspelt name would leave its tracker without weights.
    names = [_name_to_look_up(spec, plan) for spec in plan.tracker]
    wanted = list(dict.fromkeys(filter(None, names)))
    if plan.checkpoints is None:
        if wanted:
            logger.warning("Without --checkpoints DIR, these run with no network: %s.", ", ".join(wanted))
        return plan
    if not plan.weights:
        raise UsageError("--checkpoints needs a study file whose [weights] names the files; or give weights=FILE")

    files = {name: plan.checkpoints / plan.weights[name] for name in wanted}
    _require_files(plan.checkpoints, files)
    trackers = tuple(
        _with_weights(spec, files[name]) if spec and name else spec
        for spec, name in zip(plan.tracker, names, strict=True)
    )
    return plan.model_copy(update={"tracker": trackers, "checkpoints": None, "weights": {}})


def _name_to_look_up(spec: Spec | None, plan: Plan) -> str | None:
    if spec is None:
        return None
    name, options = parse_spec(spec)
    if isinstance(name, str) and name in plan.weights and "weights" not in options:
        return name
    return None


def _require_files(folder: Path, files: dict[str, Path]) -> None:
    if not folder.is_dir():
        raise InputError(f"--checkpoints: {folder} is not a folder")
    missing = [f"{path.name} for {name}" for name, path in files.items() if not path.is_file()]
    if missing:
        raise InputError(
            f"{folder} lacks {', '.join(missing)}; add the files, change their names in the study's [weights], "
            "or choose the other trackers with --tracker"
        )


def _with_weights(spec: Spec, file: Path) -> Spec:
    """Its label would otherwise hold the whole path."""
    name, options = parse_spec(spec)
    label = f"{name} network"
    if options:
        label += f" ({','.join(f'{key}={value}' for key, value in options.items())})"
    return {"name": name, "label": label, **options, "weights": str(file.absolute())}
