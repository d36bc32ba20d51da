"""The findings and the notes."""

from collections.abc import Iterator

from lbt_harness.report.captions import MOST_NAMES, OVER_PHASES, frames_used, missed_rates, modes_explained
from lbt_harness.report.grouping import Position, varying
from lbt_harness.report.notes import CONTENDED, recorded_notes
from lbt_harness.report.wording import counted, listed, named_at
from lbt_harness.storage.records.agreement import Agreement, AgreementStudy, Setting
from lbt_harness.storage.records.study import ONLINE

PLUGINS = ("tracker", "detector")
NAMING_AXES = (*PLUGINS, "threshold", "fps", "stride", "d", "localizer", "mode")
EVERY_FRAME = "every frame"
_DETECTOR_TIMES = {
    "measured": "A cached detection counts with the time that it first took. Loading models is not counted.",
    "given": "Detections that came from a file count with the time that --detector-seconds gave.",
    "unknown": (
        "Detections came from a file, so the detector's time is unknown, and cost counts its calls alone. "
        "--detector-seconds gives its time for one frame."
    ),
}


def position(setting: Setting) -> Position:
    """Online runs go unmarked."""
    axes = setting.axes
    return axes.by_name() | {"mode": None if axes.mode == ONLINE else axes.mode}


def naming_axes(agreement: Agreement) -> list[str]:
    """Those that tell the settings apart, and always d. The localizer tells a control from the rest."""
    found = varying(map(position, agreement.settings), NAMING_AXES)
    return [axis for axis in NAMING_AXES if axis == "d" or axis in found]


def name_on(setting: Setting, axis: str) -> str:
    if position(setting)[axis] is None and axis in ("fps", "stride"):
        return EVERY_FRAME
    return named_at(position(setting), axis)


def share(cost: float) -> str:
    return f"{cost:.0%}" if cost >= 0.095 else f"{cost:.1%}"


def findings(study: AgreementStudy) -> list[str]:
    densest = study.agreement.densest
    sentences = []
    if study.failures:
        sentences.append(f"{counted(len(study.failures), 'cell')} failed. A setting with a failed cell is left out.")
    if densest is None:
        return [*sentences, "The densest run failed, so there is nothing to measure agreement with."]
    sentences.append(
        f"No ground truth was used. Each setting is measured by its agreement with the densest run: "
        f"{densest.axes.tracker} on {named_at(position(densest), 'detector')} detections in every frame. "
        "Agreement does not say which run is right."
    )
    if mixed := varying(map(position, study.agreement.settings), (*PLUGINS, "threshold")):
        sentences.append(f"Another {' or '.join(mixed)} agrees less wherever it differs, for better or for worse.")
    return [*sentences, conclusion(study.agreement)]


def conclusion(agreement: Agreement) -> str:
    cheapest = agreement.cheapest
    assert cheapest
    required = f"an agreement of {agreement.required:g} or more"
    if cheapest is not agreement.densest:
        what = "time" if agreement.cost_unit == "seconds" else "detector calls"
        return (
            f"The cheapest setting with {required} is {_name(agreement, cheapest)}: agreement "
            f"{cheapest.combined.agreement:.1f}, for {share(cheapest.cost)} of the densest run's {what}."
        )
    sentence = f"No setting that is cheaper than the densest run keeps {required}."
    if cheaper := [setting for setting in agreement.settings if setting.cost < 1]:
        nearest = max(cheaper, key=lambda setting: setting.combined.agreement)
        sentence += f" The nearest is {_name(agreement, nearest)}, with {nearest.combined.agreement:.1f}."
    return sentence


def _name(agreement: Agreement, setting: Setting) -> str:
    return ", ".join(filter(None, (name_on(setting, axis) for axis in naming_axes(agreement))))


def caption(study: AgreementStudy) -> list[str]:
    agreement = study.agreement
    assert agreement.densest
    names = agreement.densest.sequences
    sentences = [
        f"On {listed(names)}." if len(names) <= MOST_NAMES else f"Pooled over {len(names)} sequences.",
        *frames_used(study),
        "Agreement is HOTA with the densest run's tracks in place of ground truth, on every frame.",
    ]
    sentences += modes_explained(setting.axes.mode for setting in agreement.settings)
    if is_thinned(agreement):
        sentences.append(
            "A run at a lower rate is interpolated between its frames; 'kept frames' is its agreement on those alone."
        )
    sentences += missed_rates({setting.axes.fps: setting.combined.achieved_fps for setting in agreement.settings})
    if any(setting.combined.agreement_deviation is not None for setting in agreement.settings):
        sentences.append(OVER_PHASES)
    if agreement.cost_unit == "seconds":
        sentences.append("Cost is the share of the densest run's seconds, and speed is the source's frames a second.")
    else:
        sentences.append("Cost is the share of the densest run's detector calls.")
    if agreement.cheapest:
        sentences.append(f"The cheapest setting that keeps {agreement.required:g} is in bold.")
    return [*sentences, *dict.fromkeys(_remarks(study))]


def _remarks(study: AgreementStudy) -> Iterator[str]:
    for run in study.runs:
        for remark in run.remarks:
            yield f"{run.request.tracker.label}: {remark}."


def is_thinned(agreement: Agreement) -> bool:
    return any(each.combined.kept_frames_agreement != each.combined.agreement for each in agreement.settings)


def notes(study: AgreementStudy) -> list[str]:
    sentences = [_DETECTOR_TIMES[study.agreement.detector_time]]
    if any(run.timing.total.contended for run in study.all_runs):
        sentences.append(CONTENDED)
    return [*sentences, *recorded_notes(study.all_runs)]
