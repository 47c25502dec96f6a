"""The `hullbayes fit` command for the rule that a plan assumes."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hullbayes.cli.flags import as_flag

if TYPE_CHECKING:
    from hullbayes.planning import Plan


def fit_command(plan: "Plan", table: Path | None, label: str | None, with_priors: bool, *options: Any) -> str:
    """The command, with the plan's costs. `options` are bundles of options, or mappings by parameter."""
    path = "study.csv" if table is None or str(table) == "-" else str(table)
    words = ["hullbayes", "fit", f"./{path}" if path.startswith("-") else path, "--label", label or "class"]
    priors = [f"{name}={prior:.6g}" for name, prior in zip(plan.classes, plan.priors, strict=True)]
    costs = [
        f"{true}:{called}={cost:.12g}"
        for true, row in zip(plan.classes, plan.costs, strict=True)
        for called, cost in zip(plan.classes, row, strict=True)
        if cost != (true != called)
    ]
    flags = [
        as_flag(name, (value,))
        for settings in (*options, {"prior": priors if with_priors else None, "cost": costs})
        for name, value in (settings if isinstance(settings, dict) else asdict(settings)).items()
        # Every other switch is off unless it is given.
        if value is not None and (value is not False or name == "ignore_case")
    ]
    return " ".join([shlex.join(words), *filter(None, flags), "-o", shlex.quote(f"{Path(path).stem}.hb")])
