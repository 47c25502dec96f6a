"""How far a fitted rule is from the best possible one, and how many more cases would close the gap."""

from hullbayes.planning.designs import Design, DoubleInverse, Mixture, Quota, Separate
from hullbayes.planning.expansion import Expansion
from hullbayes.planning.planner import plan
from hullbayes.planning.regret import Regret, actual_risk, expected_regret
from hullbayes.planning.result import Plan
from hullbayes.planning.scenario import Scenario

__all__ = [
    "Design",
    "DoubleInverse",
    "Expansion",
    "Mixture",
    "Plan",
    "Quota",
    "Regret",
    "Scenario",
    "Separate",
    "actual_risk",
    "expected_regret",
    "plan",
]
