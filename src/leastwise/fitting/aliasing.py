"""Terms that are constant, or exact combinations of earlier ones."""

import numpy as np

from leastwise.arrays import Array
from leastwise.fitting.problem import Problem
from leastwise.notes import Note, listed
from leastwise.solvers.data import Data
from leastwise.solvers.triangle import Triangle, plain_factor, square, triangle

# More aliased terms than this share one note.
MAX_NOTES = 10


def independent_terms(problem: Problem, terms: Array, sample: Data | None = None) -> Triangle:
    """Terms that are independent on a sample are so on all rows, which saves the full Gram."""
    blur = problem.blur(terms)
    if sample is not None and not problem.data.has_gram:
        factor = plain_factor(square(sample.gram.xx, terms), blur)
        if factor is not None:
            return Triangle(terms, factor)
    return triangle(problem.data, terms, blur=blur)


def alias_notes(problem: Problem, found: Triangle) -> list[Note]:
    if not found.aliased:
        return []
    names, notes = problem.schema.term_names, []
    aliased = sorted(found.aliased.items())
    for term, partners in aliased[:MAX_NOTES]:
        others = listed("the intercept" if p == 0 else repr(names[p]) for p in partners)
        cause = f"is an exact combination of {others}"
        if problem.data.variance[term] == 0:
            cause = "is constant" + (f", like {others}" if len(partners) else "")
        message = (
            f"{names[term]!r} {cause}, so it has no effect of its own. Its coefficient is 0, with "
            "no standard error; it can be dropped."
        )
        notes.append(Note("aliased", message, (names[term],)))
    if rest := problem.schema.names_of(
        np.array([term for term, _ in aliased[MAX_NOTES:]], np.intp)
    ):
        message = (
            f"Also exact combinations of earlier terms, and set to 0: {listed(map(repr, rest))}."
        )
        notes.append(Note("aliased", message, rest))
    return notes
