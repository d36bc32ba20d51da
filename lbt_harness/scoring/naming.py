"""What a run's classes are called in `tracks.csv` and in its video."""

from collections.abc import Mapping

from lbt_harness.storage.records.sequence import SequenceRecord


def reported_names(record: SequenceRecord, class_map: Mapping[str, str] | None) -> dict[int, str]:
    return names_for(record.class_names, record.source_class_names, class_map)


def names_for(
    of_detector: dict[int, str], of_source: dict[int, str], class_map: Mapping[str, str] | None
) -> dict[int, str]:
    """The detector's own names. Bare numbers take those that `class_map` gives them, and otherwise the source's."""
    if of_detector or not class_map:
        return of_detector or of_source
    from lbt_harness.scoring.fit.classes import DROP, NONE  # Late, since a run without ground truth needs no scoring.

    source_names = {str(number): name for number, name in of_source.items()}
    mapped = {}
    for given, target in class_map.items():
        name = source_names.get(target, target)
        if given.isdecimal() and not name.isdecimal() and name not in (NONE, DROP):
            mapped[int(given)] = name
    taken = {name.lower() for name in mapped.values()}
    others = {
        number: name for number, name in of_source.items() if str(number) not in class_map and name.lower() not in taken
    }
    return others | mapped
