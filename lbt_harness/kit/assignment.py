"""One-to-one matching on a sparse list of candidate pairs."""

import numpy as np

from lbt_harness.contracts import Array
from lbt_harness.kit.compiled import compiled


@compiled
def assign(rows: Array, columns: Array, gains: Array, row_count: int, column_count: int) -> Array:
    """The column for each row, or -1, that together have the greatest total gain.

    Pairs come sorted by row, and only positive gains count. To minimise a cost under a limit, pass `limit - cost`.
    Rows are added one by one along shortest augmenting paths. Most find a free column at once, so the time is about
    linear in the number of pairs.
    """
    starts = np.zeros(row_count + 1, np.int64)
    for row in rows:
        starts[row + 1] += 1
    for row in range(row_count):
        starts[row + 1] += starts[row]
    column_of, row_of = np.full(row_count, -1), np.full(column_count, -1)
    profit, price = np.zeros(row_count), np.zeros(column_count)
    distance, via, reached = np.full(column_count, np.inf), np.full(column_count, -1), np.full(column_count, -1)
    for first in range(row_count):
        best, wish = 0.0, -1
        for pair in range(starts[first], starts[first + 1]):
            if gains[pair] - price[columns[pair]] > best:
                best, wish = gains[pair] - price[columns[pair]], columns[pair]
        if wish < 0:
            continue
        if row_of[wish] < 0:
            column_of[first], row_of[wish], profit[first] = wish, first, best
            continue
        # reached[:settled] are columns at their final distance, and reached[settled:count] are the frontier.
        row, so_far, settled, count = first, 0.0, 0, 0
        quitter, quit_at, end = first, 0.0, -1
        while True:
            for pair in range(starts[row], starts[row + 1]):
                column = columns[pair]
                length = so_far + profit[row] + price[column] - gains[pair]
                if gains[pair] > 0 and length < distance[column] and (row == first or distance[column] > so_far):
                    if distance[column] == np.inf:
                        reached[count] = column
                        count += 1
                    distance[column], via[column] = length if row == first else max(length, so_far), row
            nearest = settled
            for k in range(settled + 1, count):
                if distance[reached[k]] < distance[reached[nearest]]:
                    nearest = k
            if settled == count or distance[reached[nearest]] >= quit_at:
                so_far = quit_at  # It is best to leave `quitter` unmatched.
                break
            column = reached[nearest]
            reached[nearest], reached[settled] = reached[settled], column
            so_far, row = distance[column], row_of[column]
            settled += 1
            if row < 0:
                end = column
                break
            if so_far + profit[row] < quit_at:
                quitter, quit_at = row, so_far + profit[row]
        profit[first] = -so_far
        for k in range(count):
            column = reached[k]
            if k < settled and row_of[column] >= 0:
                price[column] += so_far - distance[column]
                profit[row_of[column]] -= so_far - distance[column]
            distance[column] = np.inf
        if end < 0:
            end, column_of[quitter] = column_of[quitter], -1
        while end >= 0:
            row = via[end]
            row_of[end] = row
            end, column_of[row] = column_of[row], end
    return column_of


def pairs_of(gains: Array) -> tuple[Array, Array, Array]:
    """The positive entries of a matrix, as rows, columns and gains."""
    rows, columns = np.divmod(np.flatnonzero(gains > 0), max(gains.shape[1], 1))
    return rows, columns, gains[rows, columns].astype(np.float64)


@compiled
def assign_greedily(rows: Array, columns: Array, gains: Array, row_count: int, column_count: int) -> Array:
    """As `assign`, but each row in turn takes its best free column."""
    column_of, best, taken = np.full(row_count, -1), np.zeros(row_count), np.zeros(column_count, np.bool_)
    for pair, row in enumerate(rows):
        if gains[pair] > best[row] and not taken[columns[pair]]:
            if column_of[row] >= 0:
                taken[column_of[row]] = False
            column_of[row], best[row], taken[columns[pair]] = columns[pair], gains[pair], True
    return column_of
