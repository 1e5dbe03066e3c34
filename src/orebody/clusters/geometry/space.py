"""Rows as points: how a table's encoded columns become coordinates that a distance can compare."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from orebody.clusters.geometry.distances import GOWER, MANHATTAN, METRICS
from orebody.clusters.geometry.memory import require_memory
from orebody.data.table import Table
from orebody.data.table_columns import Column
from orebody.runtime.compiling import Array
from orebody.runtime.errors import InputError, counted
from orebody.runtime.state import State, require

LARGEST_VALUE = 1e100
"""Squares of larger numbers could overflow once they are added up."""

_WHOLE_COLUMN = -1
_WORKING_COPIES = 3


@dataclass(frozen=True)
class Space:
    """The axes that points lie on. A coordinate is `(value - offset) / unit`.

    A number, a date or a category with two values is one axis. Any other category has an axis for
    each value, on which a row is 0 or 1, with a unit that makes two different values as far apart
    as two numbers that differ by 1. A missing value stands at the mean of its axes.

    Under Gower's distance every column is one axis, and a missing value stays missing.
    """

    table: Table
    metric_name: str
    offsets: Array
    units: Array
    means: Array
    """The mean value on each axis, in the data's units."""

    @property
    def metric(self) -> int:
        return METRICS[self.metric_name]

    @property
    def n_axes(self) -> int:
        return len(self.units)

    @property
    def axis_names(self) -> list[str]:
        """The column of each axis, with the value for those that stand for one."""
        return [
            column.name if level == _WHOLE_COLUMN else f"{column.name}={column.levels[level]}"
            for column in self.table.columns
            for level in _levels_with_axes(column, self.metric)
        ]

    @classmethod
    def fit(
        cls, table: Table, matrix: Array, metric_name: str, scale: bool, weights: Array | None
    ) -> tuple[Self, Array]:
        """Learn the axes from an encoded table, and place its rows on them."""
        metric = METRICS[metric_name]
        values = _axis_values(table, metric, matrix)
        axes = [column for column in table.columns for _ in _levels_with_axes(column, metric)]
        offsets, units = np.zeros(len(axes)), np.ones(len(axes))
        is_number = np.array([not column.is_categorical for column in axes])
        has_gaps = any(column.has_missing for column in axes)
        known = np.ma.masked_invalid(values, copy=False) if has_gaps else values
        means = _means(known, weights)
        if scale or metric == GOWER:
            ranges = np.ma.filled(known.max(axis=0) - known.min(axis=0), 0.0)
            spreads = ranges if metric == GOWER else np.sqrt(_means((known - means) ** 2, weights))
            varies = is_number & (ranges > 0) & (spreads > 0)
            offsets[is_number], units[varies] = means[is_number], spreads[varies]
        is_one_of_many = [len(_levels_with_axes(column, metric)) > 1 for column in axes]
        units[is_one_of_many] = 2.0 if metric == MANHATTAN else math.sqrt(2.0)
        space = cls(table, metric_name, offsets, units, means)
        return space, space._coordinates(values, has_gaps)

    def points(self, matrix: Array) -> Array:
        """Place encoded rows. The result may be the caller's own array: never write to it."""
        values = _axis_values(self.table, self.metric, matrix)
        return self._coordinates(values, bool(np.isnan(values).any()))

    def in_data_units(self, points: Array) -> Array:
        """Coordinates as values. On the axis of a category's value, a mean becomes its share."""
        return points * self.units + self.offsets

    def centres(self, points: Array, labels: Array, n_clusters: int) -> Array:
        """The mean of each cluster; under Gower's distance, with its commonest categories."""
        centres = np.empty((n_clusters, self.n_axes))
        for axis, values in enumerate(points.T):
            known = ~np.isnan(values)
            members, values = labels[known], values[known]
            if self.metric == GOWER and self.table.columns[axis].is_categorical:
                centres[:, axis] = _commonest(members, values, n_clusters)
                continue
            origin = values[0] if len(values) else 0.0
            sums = np.bincount(members, values - origin, n_clusters)
            with np.errstate(invalid="ignore"):  # a cluster with no value here stays missing
                centres[:, axis] = origin + sums / np.bincount(members, minlength=n_clusters)
        return centres

    def to_state(self) -> State:
        axes = pl.DataFrame({"offset": self.offsets, "unit": self.units, "mean": self.means})
        return State({"metric": self.metric_name}, {"axes": axes})

    @classmethod
    def from_state(cls, state: State, table: Table) -> Self:
        arrays = [state.array("axes", name, np.float64) for name in ("offset", "unit", "mean")]
        space = cls(table, state.fields["metric"], *arrays)
        require(space.n_axes == len(space.axis_names), "the axes match the columns")
        require(np.isfinite(arrays).all() and (space.units > 0).all(), "each axis has a scale")
        return space

    def points_to_table(self, points: Array) -> pl.DataFrame:
        """Points as a table of a model file."""
        return pl.DataFrame({"coordinate": points.ravel()})

    def points_from_state(self, state: State, table: str) -> Array:
        """The points that `points_to_table` stored, checked."""
        points = state.array(table, "coordinate", np.float64).reshape(-1, self.n_axes)
        usable = np.isfinite(points) | (np.isnan(points) & (self.metric == GOWER))
        require(usable.all(), f"the coordinates of {table} are numbers")
        return points

    def _coordinates(self, values: Array, has_gaps: bool) -> Array:
        if has_gaps and self.metric != GOWER:
            values = np.where(np.isnan(values), self.means, values)
        if self.offsets.any() or (self.units != 1).any():
            values = np.subtract(values, self.offsets, order="C")
            values /= self.units
        # Kernels would be compiled again for an array that is strided or read-only.
        return np.require(values, requirements=["C", "W", "A"])


def refuse_huge_values(table: Table, matrix: Array) -> None:
    """Refuse infinity, and numbers so large that no distance could be computed from them."""
    if np.einsum("ij,ij->", matrix, matrix) < LARGEST_VALUE**2:  # one quick pass clears most data
        return
    for column, values in zip(table.columns, matrix.T, strict=True):
        if (huge := np.abs(values) > LARGEST_VALUE).any():
            raise InputError(
                f'Column "{column.name}" holds {values[huge][0]:g}, which is too large to measure '
                "a distance from. Replace it, or make it a missing value."
            )


def _levels_with_axes(column: Column, metric: int) -> range:
    """The values of a column that each have an axis, or the mark that the column itself is one."""
    if metric == GOWER or len(column.levels) < 2:
        return range(_WHOLE_COLUMN, 0)
    return range(1, 2) if len(column.levels) == 2 else range(len(column.levels))


def _axis_values(table: Table, metric: int, matrix: Array) -> Array:
    """The matrix with a 0-or-1 column for each value of a category that needs them."""
    levels = [_levels_with_axes(column, metric) for column in table.columns]
    n_axes = sum(map(len, levels))
    if n_axes == len(levels):
        return matrix
    widest = max(table.columns, key=lambda column: len(column.levels))
    require_memory(
        8 * len(matrix) * n_axes * _WORKING_COPIES,
        f"Measuring {counted(len(matrix), 'row')} on {n_axes:,} axes",
        f'Column "{widest.name}" takes an axis for each of its {len(widest.levels):,} values. '
        'Leave it out, or use a method that takes metric="gower", or Mixture.',
    )
    values, first = np.empty((len(matrix), n_axes)), 0
    for codes, own_levels in zip(matrix.T, levels, strict=True):
        axes = values[:, first : first + len(own_levels)]
        axes[:] = codes[:, None] == own_levels if len(own_levels) > 1 else codes[:, None]
        axes[np.isnan(codes)] = np.nan
        first += len(own_levels)
    return values


def _means(values: Array, weights: Array | None) -> Array:
    """The mean of each column's unmasked values, or 0 if it has none."""
    if weights is None and not np.ma.isMaskedArray(values):
        return np.einsum("ij->j", values) / len(values)
    return np.ma.filled(np.ma.average(values, axis=0, weights=weights), 0.0)


def _commonest(labels: Array, codes: Array, n_clusters: int) -> Array:
    """The commonest code in each cluster, the lowest of any that tie; NaN where it has none."""
    counts = pl.DataFrame({"label": labels, "code": codes}).group_by("label", "code").len()
    winners = counts.sort("len", "code", descending=[True, False]).unique("label", keep="first")
    commonest = np.full(n_clusters, np.nan)
    commonest[winners["label"].to_numpy()] = winners["code"].to_numpy()
    return commonest
