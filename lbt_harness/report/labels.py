"""What figures call a run: whole, on as many lines as it takes, and in letters that can be drawn."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.textpath import text_to_path

from lbt_harness.report.grouping import Position
from lbt_harness.report.wording import named, worth_naming
from lbt_harness.storage.records.run import RunRecord
from lbt_harness.storage.records.study import Axes
from lbt_harness.support.fonts import Fonts, one_line

PLUGIN_AXES = ("tracker", "detector", "localizer")
LONGEST = 200
"""Letters of one plugin's label. A longer one would crowd out the figure."""
POINTS_AN_INCH = 72
LEFT_TO_RIGHT = "\u200e"
_PHRASE = re.compile(r".+?(?:[ :/]|,(?!\d)|$) *")
"""Up to where a line may end: a space, a colon, a slash, or a comma that is not within a number."""
_NUMBER_OR_LETTER = re.compile(r"-?\d+(?:[.,]\d+)*(?:e[-+]?\d+)?|.")


class Labels:
    """A label that cannot be shown whole gets a number, as a footnote does, which `key` explains."""

    def __init__(self, runs: Iterable[RunRecord]) -> None:
        self._plugin_names: dict[str, str] = {}
        """By label."""
        for run in runs:
            axes = Axes.of(run.request)
            self._plugin_names[axes.tracker] = run.request.tracker.name
            self._plugin_names[axes.detector] = run.request.detector.name
            if axes.localizer and run.request.localizer:
                for label in (axes.localizer, run.request.localizer.label):  # At d=0, rescue is not in the name.
                    self._plugin_names[label] = run.request.localizer.name
        self.fonts = Fonts.covering([*self._plugin_names, *self._plugin_names.values()])
        for font in self.fonts.chosen[1:]:  # Matplotlib's list of fonts may be older than they are.
            fontManager.addfont(font.path)
        self._numbers: dict[str, int] = {}

    @property
    def style(self) -> dict[str, object]:
        """Matplotlib's settings for these fonts.

        Publishers ask for TrueType (42) in a PDF. Many fonts of other scripts are not TrueType, and some viewers leave
        their letters blank unless they are embedded as outlines (3).
        """
        families = [font.family for font in self.fonts.chosen]
        return {"font.family": families, "pdf.fonttype": 42 if len(families) == 1 else 3}

    def name(self, position: Position, shown: Iterable[str]) -> str:
        """The name of a run or a panel, from its values on the `shown` axes."""
        parts = []
        for axis in worth_naming(position, shown):
            value = position[axis]
            if axis in PLUGIN_AXES:
                parts.append(self._plugin(str(value)))
            else:
                parts.append(named(axis, value))
        if any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in "".join(parts)):
            parts = [LEFT_TO_RIGHT + part for part in parts]  # Or Arabic and Hebrew would reorder the parts.
        return ", ".join(parts)

    def key(self) -> str:
        """The labels that have got numbers so far."""
        return " ".join(f"[{number}] is {label}." for label, number in self._numbers.items())

    def footnote(self) -> str:
        """For the figure itself, which may be seen without its caption."""
        return "Labels with a [number] are written out in report.html." if self._numbers else ""

    def undrawable(self) -> list[str]:
        return [f"[{number}] is {label}" for label, number in self._numbers.items() if not self.fonts.can_draw(label)]

    def _plugin(self, label: str) -> str:
        text = one_line(label)
        if len(text) > LONGEST or not self.fonts.can_draw(text):
            number = self._numbers.setdefault(label, len(self._numbers) + 1)
            name = self._plugin_names[label]
            if not text.startswith(name):
                text = f"{name} {text}"
            text = f"[{number}] {self._legible_part(text)}"
        return text

    def _legible_part(self, text: str) -> str:
        """An ellipsis stands for what cannot be drawn, and for the end of a long text."""
        shown = ""
        for piece in _NUMBER_OR_LETTER.findall(text):
            if len(shown) + len(piece) > LONGEST // 2:
                return shown.removesuffix("…") + "…"
            if self.fonts.can_draw(piece):
                shown += piece
            elif not shown.endswith("…"):
                shown += "…"
        return shown


def inches(text: str) -> float:
    """The width of the longest line, in the current style."""
    style = FontProperties()
    widths = []
    for line in text.split("\n"):
        points, _, _ = text_to_path.get_text_width_height_descent(line, style, ismath=False)
        widths.append(points / POINTS_AN_INCH)
    return max(widths)


def wrapped(text: str, width: float) -> str:
    """On lines of at most `width` inches, which never end within a number."""
    if inches(text) <= width:
        return text
    lines = [""]
    for piece in _pieces(text, width):
        if lines[-1] and inches(lines[-1] + piece) > width:
            lines.append("")
        lines[-1] += piece
    return "\n".join(line.strip() for line in lines)


def _pieces(text: str, width: float) -> Iterator[str]:
    for phrase in _PHRASE.findall(text):
        if inches(phrase) <= width:
            yield phrase
        else:
            yield from _NUMBER_OR_LETTER.findall(phrase)
