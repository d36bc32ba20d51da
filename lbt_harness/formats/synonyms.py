"""Other names for the same class."""

import re
from collections.abc import Collection

SYNONYMS = {
    "person": ("pedestrian", "people", "human", "persons", "pedestrians"),
    "bicycle": ("bike",),
    "car": ("automobile",),
    "motorcycle": ("motorbike", "motor"),
    "truck": ("lorry",),
    "airplane": ("aeroplane", "plane"),
    "couch": ("sofa",),
    "tv": ("tvmonitor", "television"),
    "sportsball": ("ball",),
    "cellphone": ("mobilephone",),
    "donut": ("doughnut",),
    "hairdrier": ("hairdryer",),
}
"""COCO's names, each with what other data sets call the same class."""
USUAL_NAME = {synonym: name for name, synonyms in SYNONYMS.items() for synonym in synonyms}


def spelling(name: str) -> str:
    """The same for `dining table`, `Dining_Table` and `diningtable`."""
    return re.sub(r"[\s_-]", "", name.lower())


def meaning(name: str) -> str:
    """The same for `person` and `Pedestrian`."""
    return USUAL_NAME.get(spelling(name), spelling(name))


def among(name: str, names: Collection[str]) -> str:
    """`name` if it is one of `names` or has no synonym there, and otherwise the first of them that means the same."""
    if name in names:
        return name
    return next((each for each in names if meaning(each) == meaning(name)), name)
