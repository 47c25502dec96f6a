import subprocess
import sys
from functools import partial
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from hullbayes import GaussianClassifier, InputError, evaluate, plots
from hullbayes._support.limits import MAX_CLASSES
from hullbayes.cli.main import main
from hullbayes.data.dataset import Dataset
from hullbayes.datasets import penguins_path
from hullbayes.inspection.separation import separating_columns
from hullbayes.planning import Scenario, plan
from hullbayes.plots.canvas import colour, shortened
from hullbayes.ranges import measure_ranges

AWKWARD_LABELS = ["$x$", "<b>", r"_under $\bad{$"]
AWKWARD_COLUMNS = ["$mass$", "_<i>&amp;"]


@pytest.fixture
def ax():
    return Figure().subplots()


def two_classes(n=400, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 2
    return pd.DataFrame(rng.normal(size=(n, 3)) + np.outer(y, [2, 0, 0]), columns=["u", "v", "w"]), y


def ticks_of(ax, marker_is_upright):
    """The positions of the ticks in one margin."""
    found = [np.empty((0, 2))]
    for drawn in ax.collections:
        corners = drawn.get_paths()[0].vertices
        if len(corners) == 2 and (corners[0, 0] == corners[1, 0]) == marker_is_upright:
            found.append(drawn.get_offsets())
    return np.vstack(found)


def shading_at(ax, x, y):
    """Which class's hue the decision map has at a point, and how strongly."""
    left, right, bottom, top = ax.images[0].get_extent()
    picture = ax.images[0].get_array()
    ink = (
        1
        - picture[
            int((y - bottom) / (top - bottom) * len(picture)), int((x - left) / (right - left) * len(picture))
        ]
    )
    hues = 1 - np.array([to_rgb(colour(index)) for index in range(3)])
    return (hues @ ink / np.linalg.norm(hues, axis=1)).argmax(), ink.sum()


@pytest.mark.parametrize("costs", [None, {(1, 0): 10}])
def test_the_decision_map_shows_the_models_calls_on_two_columns(ax, costs):
    X, y = two_classes()
    model = GaussianClassifier(costs=costs).fit(X, y)
    assert plots.plot_decisions(model, X, y, ["v", "u"], ax=ax) is ax
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("v", "u")
    queries = pd.DataFrame({"u": [-1.5, 0.5, 1.5, 3], "v": 0.0, "w": np.nan})
    called = model.predict(queries, absent=["w"]).tolist()
    assert called == ([0, 1, 1, 1] if costs else [0, 0, 1, 1])
    assert [shading_at(ax, 0, u)[0] for u in queries.u] == called
    left, _, bottom, _ = ax.images[0].get_extent()
    assert shading_at(ax, left, bottom)[1] < shading_at(ax, 0, -1.5)[1] / 2


def test_the_map_takes_a_frames_own_columns_and_needs_a_fitted_model(ax):
    X, y = two_classes(40)
    with pytest.raises(InputError, match="already fitted"):
        plots.plot_decisions(GaussianClassifier(), X, y, ax=ax)
    assert plots.plot_decisions(GaussianClassifier().fit(X, y), X, y, X.columns[1:], ax).get_xlabel() == "v"


def test_a_categorical_column_can_be_an_axis(ax):
    X = pd.DataFrame({"site": ["east", "west"] * 30, "u": np.random.default_rng(0).normal(size=60)})
    y = X.site == "west"
    plots.plot_decisions(GaussianClassifier().fit(X, y), X, y, ["site", "u"], ax=ax)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["east", "west"]
    assert [shading_at(ax, x, 0)[0] for x in (0, 0.45, 0.55, 1)] == [0, 0, 1, 1]


def test_a_decision_map_across_180_degrees_is_whole(ax):
    X, y = two_classes()
    X = pd.DataFrame({"lon": (X.u / 2 - 0.5 + 360) % 360 - 180, "lat": X.v})
    model = GaussianClassifier("pooled").fit(X, y)
    plots.plot_decisions(model, X, y, ax=ax)
    assert np.ptp(ax.get_xlim()) < 10
    called = model.predict(pd.DataFrame({"lon": [179.5, -179.5], "lat": 0.0})).tolist()
    assert [shading_at(ax, x, 0)[0] for x in (179.5, 180.5)] == called == [0, 1]


def test_a_model_of_one_column_gets_a_strip(ax):
    X, y = two_classes()
    plots.plot_decisions(GaussianClassifier().fit(X[["u"]], y), X[["u"]], y, ax=ax)
    assert [shading_at(ax, x, 0)[0] for x in (0, 2)] == [0, 1]


@pytest.mark.parametrize("kind", ["ranges", "decisions"])
def test_incomplete_rows_are_ticks_in_the_margins(ax, kind):
    X, y = two_classes(60)
    X.loc[:2, "v"] = X.loc[2:3, "u"] = np.nan
    if kind == "ranges":
        plots.plot_ranges(measure_ranges(X, y), ax=ax)
    else:
        plots.plot_decisions(GaussianClassifier().fit(X, y), X, y, ["u", "v"], ax=ax)
    along_bottom, along_side = ticks_of(ax, True), ticks_of(ax, False)
    assert sorted(along_bottom[:, 0]) == sorted(X.u[:2])
    assert ((ax.get_ylim()[0] < along_bottom[:, 1]) & (along_bottom[:, 1] < X.v.min())).all()
    assert along_side[:, 1].tolist() == [X.v[3]]
    assert "1 row has neither value" in ax.get_legend().get_title().get_text()


def test_outlines_enclose_the_measured_areas(ax):
    ranges = measure_ranges(*two_classes(), columns=["u", "v"], percent=[50, 100])
    plots.plot_ranges(ranges, ax=ax)
    areas = [abs(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2 for x, y in (line.get_data() for line in ax.lines)]
    assert areas == pytest.approx([size.volume for size in ranges.sizes])


def test_a_map_across_180_degrees_is_whole_and_to_scale(ax):
    ranges = measure_ranges([[179.9, 0], [-179.9, 0], [180, 0.1]], columns=["lon", "lat"])
    plots.plot_ranges(ranges, ax=ax)
    assert ax.get_aspect() == 1
    assert 22 < np.ptp(ax.get_xlim()) < 30
    assert "km east" in ax.get_xlabel()


def test_growth_curves_end_at_the_sizes(ax):
    ranges = measure_ranges(*two_classes(60), columns=["u", "v"])
    plots.plot_growth(ranges, ax=ax)
    ends = np.array([line.get_xydata()[-1] for line in ax.lines])
    assert ends == pytest.approx(np.array([[size.rows, size.volume] for size in ranges.sizes]))


def test_patterns_of_gaps_are_counted_and_marked(ax):
    X, y = two_classes(20)
    X.loc[:4, "w"] = X.loc[:1, "u"] = np.nan
    plots.plot_gaps(X, y, ax=ax)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["15", "3", "2"]
    assert ax.lines[1].get_xydata().tolist() == [[1, 2], [2, 0], [2, 2]]


@pytest.mark.parametrize("priors", [None, [0.8, 0.2]])
def test_a_correct_model_is_drawn_on_the_diagonal_under_any_priors(ax, priors):
    evaluation = evaluate(*two_classes(20_000), GaussianClassifier("pooled", priors=priors), compare=False)
    plots.plot_calibration(evaluation, ax=ax)
    stated, came_true = ax.lines[-1].get_data()
    assert len(stated) > 8
    assert came_true == pytest.approx(stated, abs=0.05)


def test_the_plan_is_marked_on_the_regret_curve(ax):
    planned = plan(Scenario.gaussian([[0, 0], [2, 0]], [np.eye(2)] * 2, [0.5, 0.5]), regret=0.005)
    plots.plot_regret(planned, ax=ax)
    (size, regret), curve = ax.lines[-1].get_xydata()[0], ax.lines[0].get_data()
    assert size == planned.size
    assert regret == pytest.approx(np.interp(size, *curve), rel=0.15)


def test_the_default_columns_separate_the_classes_despite_a_typo_and_gaps():
    rng, labels = np.random.default_rng(0), np.arange(300) % 3
    values = rng.normal(size=(300, 5))
    values[:, 1] += 4 * (labels == 1)
    values[:, 2] = values[:, 1] + 0.01 * values[:, 2]
    values[:, 4] += 3 * (labels == 2)
    values[0, 4], values[10:, 0] = 1e6, np.nan
    assert separating_columns(Dataset.of(values, labels)) in ([1, 4], [2, 4])


@pytest.mark.parametrize("name", ["ranges", "growth", "decisions", "gaps", "calibration", "roc", "variates"])
def test_labels_and_column_names_stay_text(tmp_path, name):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=AWKWARD_COLUMNS)
    y = np.array(AWKWARD_LABELS * 20)
    arguments, expected = {
        "ranges": lambda: ([measure_ranges(X, y)], AWKWARD_LABELS + AWKWARD_COLUMNS),
        "growth": lambda: ([measure_ranges(X, y)], [*AWKWARD_LABELS, "Area ($mass$ \u00d7 _<i>&amp;)"]),
        "decisions": lambda: ([GaussianClassifier().fit(X, y), X, y], AWKWARD_LABELS + AWKWARD_COLUMNS),
        "roc": lambda: ([evaluate(X, y, GaussianClassifier(), compare=False)], AWKWARD_LABELS),
        "variates": lambda: ([GaussianClassifier().fit(X, y), X, y], AWKWARD_LABELS),
        "gaps": lambda: ([X, y], AWKWARD_LABELS + AWKWARD_COLUMNS),
        "calibration": lambda: (
            [evaluate(X, np.where(y == "$x$", y, "z"), GaussianClassifier(), compare=False)],
            ["Stated probability of $x$"],
        ),
    }[name]()
    plots.save_plot(tmp_path / "plot.svg", partial(getattr(plots, f"plot_{name}"), *arguments))
    assert set(expected) <= set(ElementTree.parse(tmp_path / "plot.svg").getroot().itertext())


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("SVG", b"<?xml"), ("pdf", b"%PDF")])
def test_each_format_is_written_reproducibly(tmp_path, suffix, start):
    panel = partial(plots.plot_ranges, measure_ranges([[0, 0], [1, 1], [2, 0], [3, 3]], [*"aaa", "b\x01"]))
    for name in "ab":
        plots.save_plot(tmp_path / f"{name}.{suffix}", panel)
    first, second = (path.read_bytes() for path in tmp_path.iterdir())
    assert first.startswith(start)
    assert first == second


def test_bad_requests_are_named_and_leave_an_existing_file_alone(tmp_path):
    ranges, path = measure_ranges(*two_classes(20)), tmp_path / "plot.png"
    path.write_text("old")
    with pytest.raises(InputError, match=r"\.png, \.svg or \.pdf"):
        plots.save_plot(tmp_path / "plot.csv", partial(plots.plot_ranges, ranges))
    for columns, message in [
        (["u", "x"], "no column 'x'"),
        (["u"], "two different"),
        (["u", 0], "two different"),
    ]:
        with pytest.raises(InputError, match=message):
            plots.save_plot(path, partial(plots.plot_ranges, ranges, columns))
    assert path.read_text() == "old"


def test_without_axes_a_figure_is_made():
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    figure = plots.plot_gaps([[1, np.nan], [2, 3]]).figure
    assert figure is pyplot.gcf()
    pyplot.close(figure)


@pytest.mark.slow
def test_matplotlib_is_imported_only_for_drawing():
    check = "import sys; from hullbayes.plots import *; assert 'matplotlib' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "titles"),
    [
        (["fit", "--model", "gaussian", "-o", "model"], ["Decision map", "Patterns of gaps"]),
        (["evaluate", "--features", "body_mass_g", "--folds", "2"], ["Calibration", "ROC curve"]),
        (["discriminant", "--best", "1"], ["Canonical variate"]),
        (["ranges", "--features", "bill_depth_mm,body_mass_g"], ["Ranges", "Size against sample size"]),
        (
            ["plan", "--features", "body_mass_g", "--random-sample", "--regret", "0.01"],
            ["Regret against sample size"],
        ),
    ],
    ids=["fit", "evaluate", "discriminant", "ranges", "plan"],
)
def test_each_command_draws_its_plots(tmp_path, monkeypatch, arguments, titles):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match=r"^0$"):
        main([*arguments, str(penguins_path()), "--label", "species", "--plot", "plot.svg"])
    assert set(titles) <= set(ElementTree.parse("plot.svg").getroot().itertext())


def test_no_two_classes_share_a_colour():
    assert len({colour(index) for index in range(MAX_CLASSES)}) == MAX_CLASSES


@pytest.mark.parametrize("width", [5, 12, 23, 44])
def test_shortened_names_stay_distinct(width):
    names = [f"{'long start ' * 4}{a} in the middle {b}{' long end' * 4}" for a in "xyz" for b in range(12)]
    short = shortened([*names, "a\nb", "a b"], width)
    assert len(set(short)) == len(short)
    assert shortened([4, 4, 1], width) == ["4", "4", "1"]
    assert max(map(len, short)) <= width + len(" (38)")


def test_one_mistyped_value_does_not_flatten_the_map_but_a_distant_class_is_drawn(ax):
    X, y = two_classes()
    X.loc[0, "u"], X.loc[1:3, "v"], y[1:4] = 1000, [40, 41, 42], 2
    plots.plot_decisions(GaussianClassifier().fit(X, y), X, y, ["u", "v"], ax=ax)
    assert ax.get_xlim()[1] < 10
    assert ax.get_ylim()[1] > 42
    assert "1 row lies far outside" in ax.get_legend().get_title().get_text()


def test_the_curves_are_those_of_the_evaluation():
    found = evaluate(*two_classes(), GaussianClassifier(), compare=False)
    roc, benefit = Figure().subplots(1, 2)
    false, true = plots.plot_roc(found, roc).lines[1].get_data()
    assert np.trapezoid(true, false) == pytest.approx(found.auc.value)
    assert roc.lines[2].get_xydata()[0] == pytest.approx(
        [1 - found.specificity.value, found.sensitivity.value]
    )
    model, everyone, _ = plots.plot_net_benefit(found, benefit).lines
    assert everyone.get_xydata()[49] == pytest.approx([0.5, 0])
    assert model.get_xydata()[49] == pytest.approx([0.5, found.accuracy.value - 0.5])
