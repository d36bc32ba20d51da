"""One-to-one matching on a sparse list of candidate pairs."""

import numpy as np

from lbt_harness.contracts import Array
from lbt_harness.kit.compiled import compiled


@compiled
def assign(rows: Array, columns: Array, gains: Array, row_count: int, column_count: int) -> Array:
    """The column for each row, or -1, that together have the greatest total gain.

    Pairs come sorted by row, and only positive gains count. To minimise a cost under a limit, pass `limit - cost`.
    """
    column_of, _, _ = assign_with_duals(rows, columns, gains, row_count, column_count)
    return column_of


@compiled
def assign_with_duals(
    rows: Array, columns: Array, gains: Array, row_count: int, column_count: int
) -> tuple[Array, Array, Array]:
    """As `assign`, with each row's profit and each column's price.

    A pair that was left out can improve the total only if its gain exceeds its row's profit plus its column's price.
    Rows are added one by one along shortest augmenting paths. Most find a free column at once, so the time is about
    linear in the number of pairs.
    """
    starts = np.zeros(row_count + 1, np.int64)
    for row in rows:
        starts[row + 1] += 1
    for row in range(row_count):
        starts[row + 1] += starts[row]
    column_of = np.full(row_count, -1)
    row_of = np.full(column_count, -1)
    # The dual variables. A pair's reduced cost, profit + price - gain, is never negative, and is 0 for a match.
    profit = np.zeros(row_count)
    price = np.zeros(column_count)
    # Dijkstra's search: each column's distance from the new row, and the row before it on the path.
    distance = np.full(column_count, np.inf)
    via = np.full(column_count, -1)
    reached = np.full(column_count, -1)

    for new_row in range(row_count):
        # The usual case: the row's best column at today's prices is free.
        best_gain = 0.0
        best_column = -1
        for pair in range(starts[new_row], starts[new_row + 1]):
            net_gain = gains[pair] - price[columns[pair]]
            if net_gain > best_gain:
                best_gain = net_gain
                best_column = columns[pair]
        if best_column < 0:
            continue
        if row_of[best_column] < 0:
            column_of[new_row] = best_column
            row_of[best_column] = new_row
            profit[new_row] = best_gain
            continue

        # Otherwise search for the shortest path that ends at a free column, or with a row that is left unmatched.
        # reached[:settled] are columns at their final distance, and reached[settled:count] are the frontier.
        settled = 0
        count = 0
        row = new_row
        path_length = 0.0
        dropped_row = new_row
        drop_length = 0.0
        end_column = -1
        while True:
            for pair in range(starts[row], starts[row + 1]):
                column = columns[pair]
                length = path_length + profit[row] + price[column] - gains[pair]
                if gains[pair] <= 0 or not length < distance[column]:
                    continue
                if row != new_row:  # Rounding must not reopen a settled column, or lead the search backwards.
                    if distance[column] <= path_length:
                        continue
                    length = max(length, path_length)
                if distance[column] == np.inf:
                    reached[count] = column
                    count += 1
                distance[column] = length
                via[column] = row

            nearest = settled
            for k in range(settled + 1, count):
                if distance[reached[k]] < distance[reached[nearest]]:
                    nearest = k
            if settled == count or distance[reached[nearest]] >= drop_length:
                path_length = drop_length  # It is best to leave `dropped_row` unmatched.
                break
            column = reached[nearest]
            reached[nearest] = reached[settled]
            reached[settled] = column
            settled += 1
            path_length = distance[column]
            row = row_of[column]
            if row < 0:
                end_column = column
                break
            if path_length + profit[row] < drop_length:
                dropped_row = row
                drop_length = path_length + profit[row]

        # Update the dual variables, and clear the search.
        profit[new_row] = -path_length
        for k in range(count):
            column = reached[k]
            if k < settled and row_of[column] >= 0:
                slack = path_length - distance[column]
                price[column] += slack
                profit[row_of[column]] -= slack
            distance[column] = np.inf

        # Augment: back along the path, each row gives up its column and takes the next.
        column = end_column
        if end_column < 0:
            column = column_of[dropped_row]
            column_of[dropped_row] = -1
        while column >= 0:
            row = via[column]
            given_up = column_of[row]
            row_of[column] = row
            column_of[row] = column
            column = given_up
    return column_of, profit, price


def pairs_of(gains: Array) -> tuple[Array, Array, Array]:
    """The positive entries of a matrix, as rows, columns and gains."""
    rows, columns = np.divmod(np.flatnonzero(gains > 0), max(gains.shape[1], 1))
    return rows, columns, gains[rows, columns].astype(np.float64)


@compiled
def assign_greedily(rows: Array, columns: Array, gains: Array, row_count: int, column_count: int) -> Array:
    """As `assign`, but each row in turn takes its best free column."""
    column_of = np.full(row_count, -1)
    best_gain = np.zeros(row_count)
    taken = np.zeros(column_count, np.bool_)
    for pair, row in enumerate(rows):
        column = columns[pair]
        if gains[pair] > best_gain[row] and not taken[column]:
            if column_of[row] >= 0:
                taken[column_of[row]] = False
            column_of[row] = column
            best_gain[row] = gains[pair]
            taken[column] = True
    return column_of
