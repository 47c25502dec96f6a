"""What the command makes of made-up tables when it is given almost no options."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from hullbayes import InputError
from hullbayes.plots import plot_ranges
from hullbayes.ranges import measure_ranges

CASES = Path(__file__).parent / "cases"
SQUARE_AT_50_NORTH = pytest.approx(0.7974, abs=1e-4)


@pytest.fixture
def figures(run):
    return lambda name, *options: json.loads(run(CASES / name, *options, "--json").out)


def volumes(result):
    return [group["volume"] for group in result["groups"]]


def test_a_corrected_size_needs_uniform_use_to_be_declared(run, figures):
    assert figures("gaussian_niche.csv", "--percent", 95)["groups"][0]["corrected"] is None
    assert "corrected" not in run(CASES / "gaussian_niche.csv", "--percent", 95).out
    (group,) = figures("gaussian_niche.csv", "--percent", 95, "--uniform")["groups"]
    assert group["corrected"] > group["volume"]


def test_several_labels_make_a_group_of_each_combination(figures):
    result = figures("animal_season.csv", "--label", "animal", "--label", "season")
    assert [(g["name"], g["season"], g["volume"], g["hectares"]) for g in result["groups"]] == [
        ("A / dry", "dry", 10_000, 1),
        ("A / wet", "wet", 40_000, 4),
        ("B / dry", "dry", 10_000, 1),
        ("B / wet", "wet", 40_000, 4),
    ]
    ranges = measure_ranges(pd.read_csv(CASES / "animal_season.csv"), ["animal", "season"])
    assert ranges.hull(("B", "wet")).volume == 40_000
    assert ranges.to_frame()[["animal", "volume"]].to_numpy().tolist()[1] == ["A", 40_000]


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        (["season=dry"], [10_000] * 2),
        (["Season=WET", "animal!=A"], [40_000]),
        (["season=dry", "season=wet"], [40_000] * 2),
        (["north_m!=200"], [15_000] * 2),
    ],
)
def test_where_keeps_the_chosen_rows(figures, conditions, expected):
    options = [word for condition in conditions for word in ("--where", condition)]
    assert volumes(figures("animal_season.csv", "--label", "animal", *options)) == expected


@pytest.mark.parametrize(
    ("condition", "message"),
    [("season=dyr", "Did you mean 'dry'"), ("saeson=dry", "Did you mean 'season'"), ("dry", "COLUMN=VALUE")],
)
def test_a_mistyped_condition_is_refused(run, condition, message):
    assert message in run(CASES / "animal_season.csv", "--where", condition, status=2).err


def test_a_species_has_its_geodesic_area_whatever_else_is_in_the_table(figures):
    alone, together = (
        figures(f"species_{name}.csv", "--label", "species") for name in ("alone", "with_others")
    )
    assert volumes(alone)[0] == volumes(together)[0] == pytest.approx(758_601, abs=2)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("hidden_fix.csv", "with an outlier flag"),
        ("absences.tsv", "recorded as absent"),
        ("zero_zero.tsv", "at the position 0, 0"),
    ],
)
def test_flagged_records_are_left_out_and_named(run, figures, name, reason):
    result = figures(name)
    assert (volumes(result), result["left_out"]) == ([SQUARE_AT_50_NORTH], {reason: 1})
    assert f"Left out 1 row {reason}" in run(CASES / name).out
    assert f"Left out 1 row {reason}" in run(CASES / name, "--json").err
    assert (
        measure_ranges(pd.read_csv(CASES / name, sep=None, engine="python")).sizes[0].volume
        == SQUARE_AT_50_NORTH
    )
    assert "Row 7 alone makes up" in run(CASES / name, "--keep-flagged").out


@pytest.mark.parametrize(
    "flags",
    [
        {"algorithm.marked.outlier": [None] * 5 + [True]},
        {
            "manually_marked_outlier": ["true"] + [""] * 4 + ["TRUE"],
            "manually_marked_valid": ["true"] + [""] * 5,
        },
        {"individualCount": [1, 3, None, 1, 1, 0]},
        {"hasGeospatialIssues": [False] * 5 + [True]},
    ],
)
def test_other_spellings_of_flags_and_a_flagged_row_off_the_globe(flags):
    table = pd.DataFrame(
        {"lon": [10, 10.01, 10.01, 10, 10.005, 999], "lat": [50, 50, 50.01, 50.01, 50.005, 999]}
    )
    assert measure_ranges(table.assign(**flags)).sizes[0].volume == SQUARE_AT_50_NORTH


def test_a_zero_on_a_national_grid_is_no_position_but_on_a_local_grid_it_is():
    corners = np.array([[100, 0], [100, 100], [0, 100]])
    for offset, area in [(0, 10_000), (500_000, 5000)]:
        table = pd.DataFrame(np.vstack([[0, 0], corners + offset]), columns=["x", "y"])
        assert measure_ranges(table).sizes[0].volume == area


def test_evident_coordinates_are_what_is_measured(figures):
    result = figures("xy_with_constants.csv", "--label", "name")
    assert (result["columns"], volumes(result)) == (["X", "Y"], [200_000] * 3)
    assert [group["hectares"] for group in result["groups"]] == [20] * 3
    assert measure_ranges(pd.read_csv(CASES / "xy_with_constants.csv"), "name").columns == ("X", "Y")
    assert volumes(figures("unused_column.csv", "--label", "species")) == [SQUARE_AT_50_NORTH]


@pytest.mark.parametrize("name", ["metres_and_degrees.csv", "northing_first.csv"])
def test_a_reference_system_applies_to_the_easting_and_northing(figures, name):
    assert volumes(figures(name, "--crs", "EPSG:32631")) == [pytest.approx(14.56, abs=0.005)]


def test_a_metric_system_is_not_applied_to_degrees():
    with pytest.raises(InputError, match="look like degrees, but EPSG:32631"):
        measure_ranges(pd.read_csv(CASES / "species_alone.csv"), "species", crs="EPSG:32631")


def test_a_rising_northing_is_measured(run, tmp_path):
    steps = np.arange(40)
    pd.DataFrame({"easting": 500_000 + 10 * (steps % 2), "northing": 5_000_000 + steps}).to_csv(
        "walk.csv", index=False
    )
    assert volumes(json.loads(run("walk.csv", "--json").out)) == [380]


def test_a_track_grows_in_time_order_however_its_rows_are_sorted(run):
    printed = run(CASES / "still_spreading.csv").out
    assert "first half gives" in printed
    shuffled = measure_ranges(pd.read_csv(CASES / "still_spreading.csv").sample(frac=1, random_state=0))
    assert shuffled.growth([0.5])[0].volume / shuffled.sizes[0].volume == pytest.approx(0.2, abs=0.01)
    assert shuffled.sufficiency[0].chance_outside > 0.9


def test_standard_ellipses(figures):
    result = figures("ellipse.csv", "--label", "group", "--method", "ellipse")
    first, (pair,) = result["groups"][0], result["overlaps"]
    found = first["sea"], first["seac"], first["volume"], pair["volume"], pair["chance_a_larger"]
    assert found == pytest.approx((3.14159, 4.18879, 4.18879, 1.95374, 0.5), abs=1e-5)


def test_the_area_of_occupancy(run, figures):
    options = "--label", "species", "--crs", "EPSG:32632"
    (group,) = figures("occupancy.csv", *options)["groups"]
    assert (group["occupied_cells"], group["area_of_occupancy"]) == (3, 12)
    assert "occupancy (km²)" in run(CASES / "occupancy.csv", *options).out


@pytest.mark.parametrize("latitude", [0, 75])
def test_cells_in_degrees_are_four_square_kilometres_at_any_latitude(latitude):
    degrees = np.random.default_rng(0).random((20_000, 2)) * [0.6 / np.cos(np.radians(latitude)), 0.6] + [
        5,
        latitude,
    ]
    ranges = measure_ranges(degrees, lonlat=True)
    assert 1 < ranges.occupancy[0].area_of_occupancy / ranges.sizes[0].volume < 1.1


@pytest.mark.parametrize("bandwidth", ["40", "0.04km"])
def test_two_patches_are_two_parts(figures, bandwidth):
    (group,) = figures("two_patches.csv", "--method", "kernel", "--bandwidth", bandwidth)["groups"]
    assert (group["hectares"], group["parts"], group["holes"]) == (pytest.approx(15.26, rel=0.003), 2, 0)


def test_results_as_csv_keep_text_as_text(run):
    pd.read_csv(CASES / "animal_season.csv").replace({"A": "=1+1"}).to_csv("table.csv", index=False)
    run(
        "table.csv",
        "--label",
        "animal",
        "--method",
        "kernel",
        "--csv",
        "sizes.csv",
        "--overlaps-csv",
        "pairs.csv",
    )
    result = json.loads(run("table.csv", "--label", "animal", "--method", "kernel", "--json").out)
    sizes, pairs = pd.read_csv("sizes.csv"), pd.read_csv("pairs.csv")
    assert sizes.name.tolist() == ["'=1+1", "B"]
    assert (list(sizes), sizes.volume.tolist()) == (list(result["groups"][0]), pytest.approx(volumes(result)))
    assert pairs.ba.tolist() == pytest.approx([result["overlaps"][0]["ba"]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--method", "kernal"], "Did you mean 'kernel'"),
        (["--bandwidth", "40"], "--bandwidth needs --method kernel"),
        (["--method", "kernel", "--bandwidth", "wide"], "must be href, lscv, plugin"),
        (["--method", "kernel", "--bandwidth", "1e-9"], "Check its unit"),
        (["--method", "kernel", "--percent", "100"], "Only a hull"),
        (["--method", "ellipse", "--uniform"], "--uniform corrects only --method hull"),
        (["--time", "season"], "No times could be read"),
        (["--panels"], "need --plot"),
    ],
)
def test_options_that_cannot_apply_are_refused(run, options, message):
    assert message in run(CASES / "animal_season.csv", *options, status=2).err


def test_codes_and_constants_of_a_group_are_no_axes(run):
    table = pd.read_csv(CASES / "gaussian_niche.csv")
    packs = np.arange(len(table)) % 3
    table.assign(pack=packs, community=1 + np.arange(len(table)) % 2, altitude=packs % 2 * 70.5).to_csv(
        "diet.csv", index=False
    )
    printed = run("diet.csv", "--label", "pack", "--json")
    assert json.loads(printed.out)["columns"] == ["d13C", "d15N"]
    assert "Not measuring community, altitude" in printed.err
    assert "Using 2 numeric columns: d13C, d15N\n" in printed.err


def test_hulls_that_hold_little_of_their_population_are_said_to():
    points, groups = np.random.default_rng(0).normal(size=(63, 6)), np.repeat([1, 2, 3], [30, 30, 3])
    told = "\n".join(map(str, measure_ranges(points, groups).parts()))
    assert "Most new rows would fall outside" in told
    assert "No volume for group 3: 3 rows" in told
    for ranges in (measure_ranges(points[:, :2], groups), measure_ranges(points, groups, method="ellipse")):
        assert "Most new rows" not in "\n".join(map(str, ranges.parts()))


def test_a_panel_for_each_group_has_its_own_colour_and_the_same_scale(run, tmp_path):
    ranges = measure_ranges(pd.read_csv(CASES / "animal_season.csv"), ["animal", "season"], method="kernel")
    panels = [plot_ranges(ranges, ax=Figure().subplots(), group=name) for name in ranges.names]
    assert np.ptp([np.ptp(ax.get_xlim()) for ax in panels]) < 1e-9
    assert len({ax.lines[0].get_color() for ax in panels}) == 4
    for ax in panels:
        metres = np.ptp(ax.lines[-1].get_xdata()) * np.ptp(ax.get_xlim())
        assert ax.texts[0].get_text() == f"{metres:.0f} m"
    run(CASES / "animal_season.csv", "--label", "animal", "--plot", "map.svg", "--panels")
    assert (tmp_path / "map.svg").read_text().count("100% hull: 4 ha") == 2
