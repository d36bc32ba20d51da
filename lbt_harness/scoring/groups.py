"""Cuts a large sequence into independent parts.

The cost of HOTA and Identity grows with the product of the numbers of ids. Ids that never overlap cannot affect one
another's counts, so TrackEval can take them in groups, and pool those exactly.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from lbt_harness.contracts import Array
from lbt_harness.scoring.pairs import Pairs

IDS_A_GROUP = 200


def groups(pairs: Pairs, linked: Array, one_to_one: bool) -> Iterator[Pairs]:
    """The sequence in parts between which no pair is `linked`."""
    truth, results = (np.unique(table.ids, return_inverse=True)[1] for table in (pairs.truth, pairs.results))
    offset = truth.max(initial=-1) + 1
    count = offset + results.max(initial=-1) + 1
    graph = coo_array(
        (np.ones(linked.sum()), (truth[pairs.rows[linked]], offset + results[pairs.columns[linked]])), (count, count)
    )
    graph.sum_duplicates()
    if one_to_one:
        graph = _without_runners_up(graph)
    component = connected_components(graph, directed=False)[1]
    sizes = np.bincount(component)
    group = np.where(sizes > 1, (sizes * (sizes > 1)).cumsum() // IDS_A_GROUP, -1)[component]
    group[:offset][group[:offset] < 0] = -2  # Lone ids of either kind stay apart, which TrackEval merely counts.
    for number in np.unique(group):
        yield pairs.keep(group[truth] == number, group[offset + results] == number)


def _without_runners_up(graph: coo_array) -> coo_array:
    """Of the result ids that meet one true id alone, only its longest can be given to it. This tames fragments."""
    order = np.argsort(-graph.data, kind="stable")
    private = order[np.bincount(graph.col)[graph.col[order]] == 1]
    keep = np.ones(graph.nnz, bool)
    keep[private] = False
    keep[private[np.unique(graph.row[private], return_index=True)[1]]] = True
    return coo_array((graph.data[keep], (graph.row[keep], graph.col[keep])), graph.shape)
