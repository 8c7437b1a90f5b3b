"""Lays a summary's dict out as text for 80 columns, and as HTML for a notebook."""

from typing import Any

from leastwise.model.display_layout import Section, as_html, as_text, fixed, number
from leastwise.model.display_metrics import metrics_grid, metrics_legend
from leastwise.model.display_solvers import DESCENTS, counted_steps
from leastwise.model.display_terms import selection_sentence, terms_section
from leastwise.notes import counted, listed

_METHODS = {"newton": "Newton's method", **DESCENTS}


def summary_text(summary: dict[str, Any], with_notes: bool = True) -> str:
    return as_text(_sections(summary, with_notes))


def summary_html(summary: dict[str, Any]) -> str:
    return as_html(_sections(summary, with_notes=True))


def _sections(summary: dict[str, Any], with_notes: bool) -> list[Section]:
    notes: list[Section] = [[f"Note: {note['message']}"] for note in summary["notes"]]
    return [
        _heading(summary),
        terms_section(summary),
        _about_terms(summary),
        _statistics(summary),
        *_performance(summary),
        *(notes if with_notes else []),
    ]


def _heading(summary: dict[str, Any]) -> Section:
    used, rows, target = summary["rows_used"], summary["rows"], summary["target"]
    extent = counted(rows, "row") if used == rows else f"{used:,} of {rows:,} rows"
    heading: Section = [f"{summary['model'].capitalize()} regression of {target} on {extent}"]
    classes, positive = summary["classes"], summary["positive"]
    if positive is not None:
        other = classes[1] if positive == classes[0] else classes[0]
        heading.append(f"Models the probability that {target} is {positive} rather than {other}.")
    elif summary["multiclass"] is not None:
        method = "softmax" if summary["multiclass"] == "softmax" else "one-vs-rest"
        heading.append(f"{len(classes):,} classes, by {method}: {listed(classes, 6)}.")
    sentences = (_method(summary), _penalty(summary), _components(summary), _scaling(summary))
    return [*heading, *filter(None, sentences)]


def _method(summary: dict[str, Any]) -> str:
    solver = summary["solver"]
    if solver == "stream":
        return "Learned online, from each row once."
    if solver == "normal" and summary["converged"]:
        return "Solved exactly, by the normal equation."
    work = counted_steps(solver, summary["steps"])
    method = f" of {_METHODS[solver]}" if solver in _METHODS and not summary["l1"] else ""
    if summary["converged"]:
        return f"Converged in {work}{method}."
    return f"Stopped after {work}{method}, without converging."


def _penalty(summary: dict[str, Any]) -> str:
    sizes = " and ".join(f"{name} = {summary[name]:.4g}" for name in ("l2", "l1") if summary[name])
    if summary["cv"] is None:
        return sizes and f"Penalty: {sizes}."
    candidates = counted(len(summary["cv"]["mean_score"]), "candidate")
    return f"Penalty: {sizes or 'none'}, the best of {candidates} in cross-validation."


def _components(summary: dict[str, Any]) -> str:
    if (shares := summary["explained_variance"]) is None:
        return ""
    shares = [share or 0.0 for share in shares]
    each = f" ({listed((f'{share:.1%}' for share in shares), 6)})" if len(shares) > 1 else ""
    components = counted(len(shares), "principal component")
    return f"Fitted on {components}, with {sum(shares):.1%} of the variance{each}."


def _scaling(summary: dict[str, Any]) -> str:
    """Said only where it changes the result."""
    is_exact = summary["solver"] in ("normal", "newton")
    if is_exact and not (summary["l2"] or summary["l1"] or summary["explained_variance"]):
        return ""
    if summary["standardized"]:
        return "Columns were standardized for the fit; coefficients are in their own units."
    return "Columns were not standardized."


def _about_terms(summary: dict[str, Any]) -> Section:
    section: Section = []
    if levels := summary["baseline_levels"]:
        names = (f"{name}={'(missing)' if v is None else v}" for name, v in levels.items())
        section.append(f"Baseline level{'s' * (len(levels) > 1)}: {listed(names)}.")
    if summary["selected"] is not None:
        section.append(selection_sentence(summary))
    return section


def _statistics(summary: dict[str, Any]) -> Section:
    stats = summary["stats"]

    def line(*figures: tuple[str, str]) -> str:
        text = ", ".join(wording.format(figure) for wording, figure in figures if figure)
        return text[:1].upper() + text[1:]

    freedom = stats.get("df_residual")
    on_freedom = "" if freedom is None else f" on {counted(round(freedom), 'degree')} of freedom"
    likelihood = line(
        ("log-likelihood {}", fixed(stats.get("log_likelihood"), 2)),
        ("AIC {}", fixed(stats.get("aic"), 2)),
    )
    if summary["classes"] is None:
        lines = [
            line(
                ("R-squared {}", fixed(stats.get("r_squared"), 4)),
                ("adjusted {}", fixed(stats.get("adjusted_r_squared"), 4)),
                ("F statistic {}", number(stats.get("f_statistic"))),
            ),
            line(
                (
                    "residual standard error {}" + on_freedom,
                    number(stats.get("residual_standard_error")),
                )
            ),
        ]
    else:
        lines = [
            line(
                ("deviance {}" + on_freedom, fixed(stats.get("deviance"), 2)),
                ("null deviance {}", fixed(stats.get("null_deviance"), 2)),
            )
        ]
    running = line(
        (
            "running loss {}, with each row predicted before it was learned",
            number(stats.get("running_loss")),
        )
    )
    return list(filter(None, [*lines, likelihood, running]))


def _performance(summary: dict[str, Any]) -> list[Section]:
    training, held_out = summary["training"], summary["held_out"]
    if training is None:
        return []
    legend = metrics_legend(summary["classes"], summary["positive"])
    if held_out is None:
        return [[metrics_grid({"training": training, "baseline": training["baseline"]})], [legend]]
    grid = metrics_grid(
        {"training": training, "held out": held_out, "baseline": held_out["baseline"]}
    )
    caveat = (
        "The penalty was chosen on the same folds, so these figures are a little optimistic. "
        if held_out["penalty_chosen_on_folds"]
        else ""
    )
    return [[grid], [f"Held out: {held_out['folds']}-fold cross-validation. {caveat}{legend}"]]
