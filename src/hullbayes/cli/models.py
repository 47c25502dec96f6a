"""The options that choose a classifier."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hullbayes.cli.options import DecisionOptions, Seed, option
from hullbayes.errors import InputError, suggestion

if TYPE_CHECKING:
    from hullbayes.classifiers import Classifier
    from hullbayes.io.labelled import LabelledData

_OWN_SETTINGS = {"gaussian": ("covariance", "shrinkage", "divisor"), "hull": ("rule", "kernel", "bandwidth")}


@dataclass(frozen=True)
class ModelOptions:
    """Which classifier to fit, and its settings."""

    model: Annotated[
        str,
        option(
            "NAME",
            "auto (a blend of the families that fit best), hull, gaussian, or another family. "
            "Several, with commas between them, are blended.",
        ),
    ] = "auto"
    covariance: Annotated[
        str | None, option("KIND", "For gaussian: auto, pooled (LDA) or separate (QDA).")
    ] = None
    shrinkage: Annotated[str | None, option("AMOUNT", "For gaussian: auto, or from 0 (none) to 1.")] = None
    divisor: Annotated[str | None, option("KIND", "For gaussian: unbiased or ml (divide by n).")] = None
    rule: Annotated[str | None, option("KIND", "For hull: calibrated or published.")] = None
    kernel: Annotated[str | None, option("NAME", "For hull: the kernel that weighs patterns of gaps.")] = None
    bandwidth: Annotated[str | None, option("H", "For hull: the kernel's bandwidth.")] = None
    ignore_gap_pattern: Annotated[
        bool, typer.Option("--ignore-gap-pattern", help="Do not treat where the gaps lie as evidence.")
    ] = False
    informative_gaps: Annotated[
        bool,
        typer.Option("--informative-gaps", help="Give where the gaps lie its full weight as evidence."),
    ] = False
    seed: Seed = 0

    @property
    def numeric_only(self) -> bool:
        """Whether the model cannot use categories, so that text columns should be left out."""
        return (self.rule or "").lower() == "published"

    def build(self, data: "LabelledData", decision: DecisionOptions) -> "Classifier":
        """The classifier for this table, not yet fitted."""
        from hullbayes import classifiers
        from hullbayes.families import NAMED

        names, known = [name.strip() for name in self.model.lower().split(",")], ["auto", *NAMED]
        for name in names:
            if name not in known:
                raise InputError(f"There is no model {name!r}. {suggestion(name, known)}")
        if self.informative_gaps and self.ignore_gap_pattern:
            raise InputError("--informative-gaps and --ignore-gap-pattern contradict each other. Give one.")
        name = ",".join(names)
        if len(data.classes) < 2:
            raise InputError(
                f"{data.source}: every row has the label {data.classes[0]!r}. A classifier needs at least "
                "two classes; is this the right --label column?"
            )
        settings: dict[str, Any] = {
            **self._own_settings(name),
            "priors": decision.priors(data.classes),
            "costs": decision.costs(data.classes),
            "categorical": data.categorical or None,
            "informative_gaps": self.informative_gaps or (False if self.ignore_gap_pattern else "auto"),
        }
        if name == "gaussian":
            return classifiers.GaussianClassifier(**settings)
        if name == "hull":
            return classifiers.HullClassifier(**settings)
        return classifiers.BayesClassifier(names if names[1:] else name, random_state=self.seed, **settings)

    def _own_settings(self, name: str) -> dict[str, Any]:
        settings = {}
        for owner, options in _OWN_SETTINGS.items():
            for setting in options:
                if (text := getattr(self, setting)) is None:
                    continue
                if owner != name:
                    raise InputError(
                        f"--{setting} is a setting of --model {owner}. Add that, or leave it out."
                    )
                settings[setting] = _number_or_word(text)
        return settings


def _number_or_word(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text.lower()
