"""A problem: the rows to fit in well-conditioned coordinates, and the settings that apply."""

from dataclasses import dataclass, replace

import numpy as np

from leastwise.arrays import EPSILON, Array
from leastwise.caching import cached_property
from leastwise.design.basis import Basis, probe
from leastwise.design.block import Block, Layout, block_rows
from leastwise.design.extended import power_of_two_above
from leastwise.design.schema import Schema
from leastwise.errors import DataError
from leastwise.fitting.scales import Scales
from leastwise.intake.target import Target
from leastwise.intake.training import CHEAP_TO_COPY, Rows
from leastwise.losses import Loss, loss_for
from leastwise.notes import listed
from leastwise.settings import Settings
from leastwise.solvers.data import Data
from leastwise.solvers.normal import Original
from leastwise.sources import Source

# Passes over this many values in all repay the import of Numba within a few fits.
COMPILE_FROM = 2**24


@dataclass
class Problem:
    data: Data
    basis: Basis
    schema: Schema
    target: Target
    settings: Settings
    standardize: bool
    # Whether the weights are whole numbers.
    counts: bool = True
    precision: Array | float = EPSILON
    # The rows before `basis`. Folds go without: they need neither last digits nor inference.
    raw: Rows | None = None
    in_fold: bool = False

    @staticmethod
    def of(rows: Rows, settings: Settings) -> "Problem":
        sparse_matrix = rows.layout.sparse > 0 and rows.layout.sizes is None
        auto = isinstance(settings.standardize, str)
        standardize = not sparse_matrix if auto else bool(settings.standardize)
        exact = not (settings.may_penalize or settings.descends or settings.pca is not None)
        if rows.schema.degree > 1 and exact and settings.fit_intercept:
            basis, y_origin = _shifted_powers(rows)
        else:
            basis, y_origin = _probed(rows.source, raw_powers(rows.schema), settings.fit_intercept)
        if basis.unit is not None and not standardize and not exact:
            # A penalty keeps a tiny column's raw coefficient tiny too. So that it does not
            # underflow, the column is enlarged only until its own square does not.
            enough = np.minimum(basis.unit * 2.0**450, 1.0)
            basis = replace(basis, unit=np.maximum(basis.unit, enough))
        data = in_basis(rows.source, rows.layout, basis, rows.target.class_count, y_origin)
        if (
            data.layout.sparse
            and data.source.rows * data.layout.width <= 2**16
            and not settings.descends
        ):
            # Too small for sparse products to repay their overhead.
            data.source = data.source.map(Block.densified, keep=True)
            data.layout = Layout(data.layout.width - 1, 0, None, 0.0)
        data.seed, data.fast = settings.seed, _repays_compiling(data, settings)
        weighing = rows.weighing
        data.lightest = weighing.lightest
        if basis.origin is not None:
            data.grain = (
                4 * EPSILON * np.abs(basis.origin) / (1.0 if basis.unit is None else basis.unit)
            )
        return Problem(
            data,
            basis,
            rows.schema,
            rows.target,
            settings,
            standardize,
            weighing.whole,
            rows.precision,
            rows,
        )

    def on(self, data: Data) -> "Problem":
        """The same problem on some of the rows."""
        return replace(self, data=data, raw=None, in_fold=True)

    @property
    def original(self) -> Original | None:
        return None if self.raw is None else Original(self.raw.source, self.basis)

    @cached_property
    def scales(self) -> Scales:
        if self.settings.fit_intercept or self.raw is None:
            return Scales.of(self.data, self.basis, self.counts)
        # Without an intercept nothing is shifted, so a distant column's variance would cancel.
        shifted, _ = _probed(self.raw.source, raw_powers(self.schema), True)
        if shifted.origin is None:
            return Scales.of(self.data, self.basis, self.counts)
        data = in_basis(self.raw.source, self.raw.layout, shifted, self.data.classes, 0.0)
        return replace(Scales.of(data, shifted, self.counts), mean=self.data.mean)

    @cached_property
    def scale(self) -> Array:
        if not self.standardize and self.basis.unit is None:
            return np.ones(self.data.layout.width)
        return self.scales.scale(self.basis, self.standardize)

    def raw_deviation(self) -> Array:
        """Each reported term's deviation, in the user's units."""
        basis, scales = self.basis, self.scales
        if basis.shift_first and self.raw is not None:
            basis, _ = _probed(self.raw.source, raw_powers(self.schema), True)
            data = in_basis(self.raw.source, self.raw.layout, basis, self.data.classes, 0.0)
            scales = Scales.of(data, basis, self.counts)
        return scales.deviation if basis.unit is None else scales.deviation * basis.unit

    @cached_property
    def loss(self) -> Loss:
        classes, settings = self.data.classes, self.settings
        weights = None
        if isinstance(settings.class_weight, str):
            totals = self.data.moments.y_sums
            weights = totals.sum() / (
                np.count_nonzero(totals) * np.where(totals > 0, totals, np.inf)
            )
        elif settings.class_weight is not None:
            weights = chosen_class_weights(settings, self.target)
        return loss_for(classes, settings.multiclass, weights)

    @property
    def size(self) -> float:
        """How many rows there are, counting whole-number weights as repeats."""
        return self.data.total if self.counts else self.data.moments.rows

    def refuse_vanished_terms(self) -> None:
        """The basis enlarges a tiny column, unless it is so rare that the probe misses it."""
        moments = self.data.moments
        if len(lost := np.flatnonzero((moments.squares < 1e-290) & (moments.sums != 0))):
            name = self.schema.names_of(lost[:1])[0]
            raise DataError(f"The values of {name!r} are too small to square. Rescale them.")

    def blur(self, terms: Array) -> Array:
        """How far rounding may have moved each term, in the input and in our arithmetic."""
        precision = np.full(self.data.layout.width, 8 * EPSILON)
        precision[1 : 1 + self.schema.numeric] += self.precision
        norms = np.sqrt(self.data.moments.squares)
        blur: Array = self.basis.rounding(norms, self.data.total, precision)[terms]
        return blur


def _repays_compiling(data: Data, settings: Settings) -> bool:
    values = data.source.rows * (data.layout.dense + data.layout.stored_per_row)
    fits = 8 if settings.chooses_penalty or settings.descends else 1 + settings.has_l1
    return values * fits * max(data.classes / 3, 1) >= COMPILE_FROM


def chosen_class_weights(settings: Settings, target: Target, strict: bool = True) -> Array:
    """The weight of each class from the user's dict. `strict` refuses a label that is no class."""
    assert target.classes is not None
    assert not isinstance(settings.class_weight, str | None)
    labels, weights = list(settings.class_weight), np.ones(len(target.classes))
    for label, index in zip(labels, target.index_of(labels), strict=True):
        if index >= 0:
            weights[index] = settings.class_weight[label]
        elif strict:
            known = listed(map(repr, target.classes.tolist()))
            raise DataError(f"class_weight names {label!r}, but the classes are {known}.")
    return weights


def raw_powers(schema: Schema) -> Basis:
    return Basis(schema.numeric, schema.degree, first_product=schema.first_product)


def in_basis(
    source: Source[Block], layout: Layout, basis: Basis, classes: int, y_origin: float
) -> Data:
    products = basis.product_count
    layout = layout._replace(dense=layout.dense + products)
    if basis.changes_blocks:
        keep = source.rows * (layout.dense + layout.stored_per_row) <= 2 * CHEAP_TO_COPY
        if products:
            source = source.cut(block_rows(layout.dense))
        source = source.map(basis.apply, keep)
    return Data(source, layout, classes, y_origin)


def _probed(source: Source[Block], basis: Basis, intercept: bool) -> tuple[Basis, float]:
    """The basis with whatever shifts and units the first rows call for, and a typical y."""

    def look(block: Block) -> tuple[Array | None, Array | None, float]:
        live = block if block.weights is None or not block.weights.any() else block.live()
        few = live.take(np.arange(0, len(live), 1 + len(live) // 128)) if basis.degree > 1 else live
        y = live.y[:: 1 + len(live) // 128]
        return (*probe(basis.apply(few)), float(np.sort(y)[len(y) // 2]))

    origin, unit, y_origin = source.first(look)
    if not intercept:
        origin, y_origin = None, 0.0
    if origin is None and unit is None:
        return basis, y_origin
    return replace(basis, origin=origin, unit=unit), y_origin


def _shifted_powers(rows: Rows) -> tuple[Basis, float]:
    """Centre and scale each column before taking products, which keeps them far from collinear."""
    schema = rows.schema
    plain, y_origin = _probed(rows.source, Basis(), True)
    data = in_basis(rows.source, rows.layout, plain, rows.target.class_count, y_origin)
    numbers, origin, unit = (
        slice(1, 1 + schema.numeric),
        np.zeros(schema.width),
        np.ones(schema.width),
    )
    size = 1.0 if plain.unit is None else plain.unit[numbers]
    deviation = np.sqrt(data.variance[numbers]) * size
    unit[numbers] = np.where(deviation > 0, power_of_two_above(deviation), size)
    origin[numbers] = data.mean[numbers] * size + (
        0.0 if plain.origin is None else plain.origin[numbers]
    )
    return replace(raw_powers(schema), origin=origin, unit=unit, shift_first=True), y_origin
