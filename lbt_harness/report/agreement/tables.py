"""The table that is shown, and the long one of `results.csv`."""

from lbt_harness.report.agreement import words
from lbt_harness.report.rows import Value
from lbt_harness.report.tables import Block, Cell, Entry, Sheet, text
from lbt_harness.storage.records.agreement import Agreement, AgreementStudy, Setting


def sheets(study: AgreementStudy) -> list[Sheet]:
    return [_sheet(study)] if study.agreement.settings else []


def _sheet(study: AgreementStudy) -> Sheet:
    """From the dearest setting to the cheapest."""
    agreement = study.agreement
    axes = words.naming_axes(agreement)
    settings = sorted(agreement.settings, key=lambda each: (each.cost, each.combined.agreement), reverse=True)
    cells = [_cells(agreement, setting) for setting in settings]
    entries = [
        Entry([words.name_on(setting, axis) for axis in axes], list(row.values()))
        for setting, row in zip(settings, cells, strict=True)
    ]
    return Sheet(
        title="Agreement with the densest run, and cost",
        caption=words.caption(study),
        metric=None,
        block_headings=[],
        name_headings=axes,
        columns=list(cells[0]),
        blocks=[Block([], entries)],
    )


def _cells(agreement: Agreement, setting: Setting) -> dict[str, Cell]:
    """By column."""
    measured = setting.combined
    is_chosen = setting is agreement.cheapest
    spread = "" if measured.agreement_deviation is None else f"± {text(measured.agreement_deviation)}"
    cells = {"agreement": Cell(text(measured.agreement), spread, is_chosen)}
    if words.is_thinned(agreement):
        cells["kept frames"] = Cell(text(measured.kept_frames_agreement))
    cells["tracks"] = Cell(f"{measured.tracks:.0f}")
    cells["cost"] = Cell(words.share(setting.cost), is_best=is_chosen)
    if agreement.cost_unit == "seconds" and measured.seconds:
        cells["seconds"] = Cell(f"{measured.seconds:.2f}")
        cells["speed"] = Cell(text(measured.frames / measured.seconds))
    else:
        cells["other seconds"] = Cell(f"{measured.other_seconds:.2f}")
    return cells


def long_table(agreement: Agreement) -> list[dict[str, Value]]:
    """A row for each setting and sequence, and one with its sequences pooled, which alone has the cost."""
    rows: list[dict[str, Value]] = []
    for setting in agreement.settings:
        axes = setting.axes.by_name()
        for name, measured in setting.sequences.items():
            rows.append({**axes, "sequence": name, "pooled": False, **measured.to_dict(), "cost": None})
        rows.append(
            {**axes, "sequence": "combined", "pooled": True, **setting.combined.to_dict(), "cost": setting.cost}
        )
    return rows
