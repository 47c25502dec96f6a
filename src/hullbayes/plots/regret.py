"""Regret against sample size, with the plan marked."""

from typing import TYPE_CHECKING

from hullbayes.plots.canvas import FAINT, INK, MUTED, add_legend, colour, key, prepare

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

    from hullbayes.planning import Plan


def plot_regret(plan: "Plan", ax: "Axes | None" = None) -> "Axes":
    """The expected regret as the study grows, with the plan, its target and the cases in hand.

    Parameters
    ----------
    plan
        What `plan` returned.
    ax
        The Matplotlib axes to draw on. By default, a new figure's.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    from matplotlib.ticker import LogLocator, NullFormatter

    curve = plan.curve()
    ax = prepare(
        ax,
        "Regret against sample size",
        f"{plan.unit.capitalize()}s measured, all classes",
        "Expected regret",
    )
    ax.set(xscale="log", yscale="log", axisbelow=True)
    ax.grid(color=FAINT)
    keys: list[Artist] = [*ax.plot(curve.sizes, curve.regrets, color=colour(0), linewidth=2)]
    labels = ["expected regret"]
    notes = [f"Regret is the risk above {plan.bayes_risk:.3g}, which is", f"{plan.limit_name}."]
    if curve.low is not None and curve.high is not None:
        ax.fill_between(curve.sizes, curve.low, curve.high, color=colour(0), alpha=0.15, linewidth=0)
        notes.append("The band is the pilot's 90% interval.")
    if plan.assurance and plan.is_answered:
        notes.append(f"The plan lies off the line to give {plan.assurance:.0%} assurance.")
    if plan.target is not None and plan.is_answered:
        keys.append(ax.axhline(plan.target, color=MUTED, linestyle="--", linewidth=1.1))
        labels.append(f"target: {plan.target:.3g}")
    if in_hand := sum(plan.in_hand):
        keys.append(ax.axvline(in_hand, color=INK, linestyle=":", linewidth=1.3))
        labels.append(f"in hand: {in_hand:,} {plan.unit}s")
    if plan.is_answered:
        ax.plot(plan.size, plan.regret.value, "D", color=colour(1), markersize=8, mec="white", zorder=5)
        keys.append(key(1, marker="D"))
        labels.append(f"plan: {plan.size:,} {plan.unit}s")
    else:
        notes.append("The pilot does not support a plan.")
    for axis in (ax.xaxis, ax.yaxis):
        low, high = axis.get_view_interval()
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 1000 * low else (1,)))
        axis.set_major_formatter(lambda tick, _: f"{tick:,.12f}".rstrip("0").rstrip("."))
        axis.set_minor_formatter(NullFormatter())
    add_legend(ax, keys, labels, *notes)
    return ax
