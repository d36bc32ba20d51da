"""Which of a model's labels are reported, and under what ids and names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import lbt_harness as lbt
from lbt_harness.errors import suggest
from lbt_harness.formats.synonyms import meaning, spelling

COVERS = {"vehicle": ("car", "van", "bus", "truck"), "car": ("van", "bus", "truck")}
"""The labels that a broad class takes in, unless they are classes of their own."""
ROAD_USERS = ("person", "rider", "cyclist", "bicycle", "car", "motorcycle", "van", "bus", "truck", "vehicle")
PLACEHOLDERS = ("n/a", "__background__")
COCO = (
    "person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,stop sign,parking meter,"
    "bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,backpack,umbrella,handbag,tie,suitcase,frisbee,"
    "skis,snowboard,sports ball,kite,baseball bat,baseball glove,skateboard,surfboard,tennis racket,bottle,"
    "wine glass,cup,fork,knife,spoon,bowl,banana,apple,sandwich,orange,broccoli,carrot,hot dog,pizza,donut,cake,"
    "chair,couch,potted plant,bed,dining table,toilet,tv,laptop,mouse,remote,keyboard,cell phone,microwave,oven,"
    "toaster,sink,refrigerator,book,clock,vase,scissors,teddy bear,hair drier,toothbrush"
)


@dataclass(frozen=True)
class Classes:
    names: dict[int, str]
    """The reported classes, by id."""
    ids: dict[int, int]
    """For each label of the model that is reported, the id of its class."""


def usual_names(count: int) -> list[str]:
    """For a model that does not name its classes."""
    if count == 1:
        return ["person"]
    if count == 80:
        return COCO.split(",")
    return [str(label) for label in range(count)]


def choose(labels: Mapping[int, str], asked: Sequence[str], scored: Mapping[int, str]) -> Classes:
    """`labels` are the model's, `asked` is the `classes` option, and `scored` are the data set's classes."""
    labels = {key: name.lower() for key, name in labels.items() if name.lower() not in PLACEHOLDERS}
    asked = list(dict.fromkeys(name.lower() for name in asked))
    if "all" in asked:
        _by_name(labels, [name for name in asked if name != "all"])  # A misspelt name is an error even so.
        return _by_name(labels, list(dict.fromkeys(labels.values())))
    classes = _as_scored(labels, asked, scored)
    if classes:
        return classes
    if asked:
        return _by_name(labels, asked)
    meanings = [meaning(name) for name in labels.values()]
    road_users = [name for name in ROAD_USERS if name in meanings]
    return _by_name(labels, road_users or list(dict.fromkeys(labels.values())))


def _as_scored(labels: Mapping[int, str], asked: list[str], scored: Mapping[int, str]) -> Classes | None:
    """Under the data set's ids. None if the model has none of its classes, or if a class from outside it is asked."""
    ids = _assign(labels, scored, broad=scored)
    names = {key: name for key, name in scored.items() if key in ids.values()}
    if asked:
        picked = _assign(names, dict(enumerate(asked)), broad={})
        if len(set(picked.values())) < len(asked):
            return None
        names = {key: name for key, name in names.items() if key in picked}
    if not names:
        return None
    return Classes(names, {label: key for label, key in ids.items() if key in names})


def _by_name(labels: Mapping[int, str], asked: list[str]) -> Classes:
    """Each class takes the id of its first label in the model."""
    meanings = {meaning(name) for name in labels.values()}
    places = dict(enumerate(asked))
    broad = {place: name for place, name in places.items() if meaning(name) not in meanings}
    assigned = _assign(labels, places, broad)
    names: dict[int, str] = {}
    ids: dict[int, int] = {}
    for place, name in places.items():
        own = [label for label in assigned if assigned[label] == place]
        if not own and _assign(labels, {place: name}, broad={place: name}):
            raise lbt.UsageError(f"the other classes already take all that the detector calls '{name}'; leave it out")
        if not own:
            raise lbt.UsageError(f"the detector has no class '{name}'; {suggest(name, labels.values())}")
        names[own[0]] = name
        ids |= dict.fromkeys(own, own[0])
    return Classes(names, ids)


def _assign(labels: Mapping[int, str], classes: Mapping[int, str], broad: Mapping[int, str]) -> dict[int, int]:
    """Each label's class: the first of the same name, or else of the same meaning, or else of `broad` to cover it."""
    assigned: dict[int, int] = {}
    for form in (str.lower, spelling, meaning):
        keys = {form(name): key for key, name in reversed(list(classes.items()))}
        for label, name in labels.items():
            if form(name) in keys:
                assigned.setdefault(label, keys[form(name)])
    for key, broad_name in broad.items():
        for label, name in labels.items():
            if meaning(name) in COVERS.get(meaning(broad_name), ()):
                assigned.setdefault(label, key)
    return assigned
