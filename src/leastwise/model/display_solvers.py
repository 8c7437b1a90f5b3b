"""What the summary, the plots and the report call each solver and its steps."""

DESCENTS = {"batch": "batch gradient descent", "online": "online gradient descent"}


def step_name(solver: str, count: int = 1) -> str:
    one, many = ("pass", "passes") if solver == "online" else ("step", "steps")
    return one if count == 1 else many


def counted_steps(solver: str, count: int) -> str:
    return f"{count:,} {step_name(solver, count)}"
