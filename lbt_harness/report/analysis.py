"""From a study's runs to its tables: the tidy one, means over phases, paired comparisons and PR metrics."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

Row = dict[str, Any]

AXES = ("tracker", "detector", "localizer", "d", "fps", "stride", "threshold", "role")
METRICS = ("HOTA", "DetA", "AssA", "MOTA", "MOTP", "IDF1", "FP", "FN", "IDSW", "Frag", "MT", "PT", "ML")
STAGES = ("decode", "detect", "embed", "localize", "track", "harness")
COMPARED = ("HOTA", "MOTA", "IDF1")
RESAMPLES = 2000


def axes_of(run: Mapping[str, Any]) -> Row:
    config, lbt = run["config"], run["config"]["lbt"]
    labels = {kind: config[kind] and config[kind]["label"] for kind in AXES[:3]}
    if labels["localizer"] and not lbt["rescue"]:
        labels["localizer"] += " without rescue"
    return labels | {"d": lbt["d"]} | {name: config[name] for name in AXES[4:]}


def tidy(runs: Iterable[Mapping[str, Any]]) -> list[Row]:
    """A row for each run and sequence, and one with the run's sequences pooled, if all of them finished."""
    rows = []
    for run in runs:
        records, timing = run["config"]["sequences"], run["timing"]
        parts = [
            (name, False, figures, [records[name]], timing["sequences"][name])
            for name, figures in run["sequences"].items()
        ]
        parts += [("combined", True, run["combined"], list(records.values()), timing)] * bool(run["combined"])
        for name, pooled, figures, each, time in parts:
            rates = [record["fps"] for record in each]
            rows.append(
                axes_of(run)
                | {"phase": run["config"]["phase"], "sequence": name, "pooled": pooled}
                | {"achieved_fps": None if None in rates else float(np.mean(rates))}
                | {key: figures[key] for key in METRICS}
                | {"frames": time["frames"], "speed_fps": time["fps"], "detected_share": time["detected_share"]}
                | {f"{stage}_seconds": time["seconds"].get(stage, 0.0) for stage in STAGES}
                | {
                    "replayed": time["replayed"],
                    "contended": time["contended"],
                    "offline": " ".join(run["config"]["offline"]),
                }
                | {
                    "cues": "; ".join(
                        dict.fromkeys(
                            f"{cue} from {source}" for record in each for cue, source in record["cues"].items()
                        )
                    )
                }
                | {"remark": "; ".join(dict.fromkeys(record["remark"] for record in each if "remark" in record))}
            )
    return rows


def grouped(rows: Iterable[Row], keys: Iterable[str]) -> dict[tuple[Any, ...], list[Row]]:
    groups, keys = defaultdict(list), tuple(keys)
    for row in rows:
        groups[tuple(row[key] for key in keys)].append(row)
    return groups


def over_phases(rows: Iterable[Row]) -> list[Row]:
    """Means over the phases of a stride, with the standard deviation of the main metrics."""
    means = []
    for group in grouped(rows, (*AXES, "sequence", "pooled")).values():
        row = group[0] | {"phases": len(group)}
        if len(group) > 1:
            numeric = [
                key for key in row if key in METRICS or key in ("frames", "speed_fps") or key.endswith("_seconds")
            ]
            row |= {key: float(np.mean([each[key] for each in group])) for key in numeric}
            row |= {f"{key}_sd": float(np.std([each[key] for each in group], ddof=1)) for key in COMPARED}
        del row["phase"]
        means.append(row)
    return means


def comparisons(rows: Iterable[Row]) -> list[Row]:
    """Each tracker against the leader of its conditions: the mean difference by sequence, with a 95% interval."""
    found = []
    for condition, group in grouped(
        (row for row in rows if not row["pooled"] and row["role"] == "grid"), AXES[1:]
    ).items():
        by_tracker = {
            key[0]: {row["sequence"]: row for row in each} for key, each in grouped(group, ["tracker"]).items()
        }
        leader = max(
            by_tracker, key=lambda name: (len(by_tracker[name]), sum(row["HOTA"] for row in by_tracker[name].values()))
        )
        for tracker, own in by_tracker.items():
            shared = [name for name in own if name in by_tracker[leader]]
            for metric in COMPARED if tracker != leader and len(shared) > 1 else ():
                differences = np.array([own[name][metric] - by_tracker[leader][name][metric] for name in shared])
                low, high = paired_interval(differences)
                figures = {
                    "metric": metric,
                    "difference": float(differences.mean()),
                    "low": low,
                    "high": high,
                    "sequences": len(shared),
                }
                found.append(
                    dict(zip(AXES[1:], condition, strict=True)) | {"tracker": tracker, "against": leader} | figures
                )
    return found


def paired_interval(differences: Any) -> tuple[float, float]:
    means = np.random.default_rng(0).choice(differences, (RESAMPLES, len(differences))).mean(1)
    low, high = np.percentile(means, (2.5, 97.5)).tolist()
    return low, high


def pr_metrics(runs: Iterable[Mapping[str, Any]]) -> list[Row]:
    """Two rows for each sweep of thresholds, which are different quantities and cannot be compared.

    `integral` is UA-DETRAC's: half the integral of a pooled metric along the detector's precision-recall curve.
    `mean` is the LBT paper's: the plain mean over sequences and the thresholds below 1.
    """
    swept = [
        axes_of(run) | {"phase": run["config"]["phase"], "run": run}
        for run in runs
        if run.get("detector") and run["combined"]
    ]
    keys, found = [*(axis for axis in AXES if axis != "threshold"), "phase"], []
    for condition, group in grouped(swept, keys).items():
        sweep = [row["run"] for row in sorted(group, key=lambda row: row["threshold"])]
        if len(sweep) < 2:
            continue
        curve = np.array([(run["detector"]["precision"], run["detector"]["recall"]) for run in sweep]) / 100
        pooled = np.array([_pr_values(run["combined"]) for run in sweep])
        integral = np.hypot(*np.diff(curve, axis=0).T) @ (pooled[1:] + pooled[:-1]) / 4
        below_one = [run for run in sweep if run["config"]["threshold"] < 1] or sweep
        mean = np.mean([_pr_values(figures) for run in below_one for figures in run["sequences"].values()], 0)
        for sense, values in (("integral", integral), ("mean", mean)):
            found.append(
                dict(zip(keys, condition, strict=True))
                | {"sense": sense}
                | dict(zip(PR_NAMES, values.tolist(), strict=True))
            )
    return found


PR_NAMES = ("PR-MOTA", "PR-MOTP", "PR-MT", "PR-ML", "PR-IDSW", "PR-Frag", "PR-FP", "PR-FN")


def _pr_values(f: Mapping[str, Any]) -> list[float]:
    tracks = (f["MT"] + f["PT"] + f["ML"]) / 100
    return [f["MOTA"], f["MOTP"], f["MT"] / tracks, f["ML"] / tracks, f["IDSW"], f["Frag"], f["FP"], f["FN"]]
