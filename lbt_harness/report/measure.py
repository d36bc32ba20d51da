"""What a study's metrics measure. Tables, figures and findings take their words for it from here."""

from dataclasses import dataclass

from lbt_harness.storage.records.study import StudyRecord


@dataclass(frozen=True)
class Measure:
    noun: str
    form: str
    """Turns a metric's name into that of its figures."""

    def name(self, metric: str) -> str:
        return self.form.format(metric)


ACCURACY = Measure(noun="accuracy", form="{}")


def measure_of(study: StudyRecord) -> Measure:
    return ACCURACY
