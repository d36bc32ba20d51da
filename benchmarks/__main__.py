"""python benchmarks DATA [NAME]...

Prints Markdown tables. DATA is laid out as docs/benchmarks.md says. Without names, all the quick speed benchmarks run.
"""

import sys
import tempfile
from pathlib import Path

import accuracy
import agreement
import appearance
import class_rules
import classes
import detectors
import footage
import gpu
import lapse
import live
import localizing
import networks
import outputs
import pages
import parts
import periods
import tuning
import verbs

QUICK = [parts.association, parts.localizers, parts.readers, verbs.commands, verbs.studies, footage.video]
OTHERS = [
    class_rules.class_rules,
    footage.overhead,
    footage.speedup,
    live.live,
    live.live_memory,
    pages.inspection,
    accuracy.rates,
    lapse.lapse_held_out,
    lapse.lapse_colour,
    lapse.lapse_parts,
    localizing.localizing,
    localizing.localizer_calibration,
    periods.strong,
    periods.true_boxes,
    periods.walking_camera,
    periods.held_out,
    periods.delayed,
    accuracy.between,
    accuracy.extended,
    accuracy.joint,
    agreement.agreement,
    agreement.agreement_filmed,
    outputs.tracks_csv,
    appearance.appearance,
    appearance.colour_speed,
    classes.class_vote,
    tuning.tuner,
    tuning.transfer,
    tuning.tuned,
    detectors.hf_speed,
    detectors.hf_accuracy,
    detectors.real_models,
    networks.networks,
    gpu.gpu_localizers,
    gpu.gpu_detectors,
    gpu.gpu_pipelines,
]


def main(arguments: list[str]) -> None:
    known = {benchmark.__name__: benchmark for benchmark in (*QUICK, *OTHERS)}
    if not arguments or not Path(arguments[0]).is_dir() or set(arguments[1:]) - known.keys():
        sys.exit(f"{__doc__}Names: {', '.join(known)}")
    with tempfile.TemporaryDirectory() as scratch:
        for benchmark in [known[name] for name in arguments[1:]] or QUICK:
            print(f"\n## {benchmark.__name__}\n\n{benchmark.__doc__}\n")
            for number, row in enumerate(benchmark(Path(arguments[0]), Path(scratch))):
                if number == 0:
                    print(f"| {' | '.join(row)} |\n|---|{'--:|' * (len(row) - 1)}")
                print(f"| {' | '.join(map(str, row.values()))} |", flush=True)


main(sys.argv[1:])
