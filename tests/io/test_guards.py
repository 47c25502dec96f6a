"""Tables that would flatter a model, and rows and cells that are not what they seem."""

import re

import numpy as np
import pytest

from hullbayes import GaussianClassifier, InputError, save
from hullbayes.cli.main import main
from hullbayes.io import read_labelled

N = 60
SORTED = np.repeat(["east", "west"], N // 2)
NOISE = np.random.default_rng(1).normal(size=N).round(3)
SUBJECTS = np.arange(N) // 3
SHUFFLE = np.random.default_rng(2).permutation(N)


def table(order=slice(None), **columns):
    columns = {"class": SORTED, "x": NOISE} | columns
    rows = np.array(list(zip(*columns.values(), strict=True)), object)[order]
    return "".join(",".join(map(str, row)) + "\n" for row in [columns, *rows])


def changed(cells, **at):
    cells = list(cells)
    for row, cell in at.items():
        cells[int(row.removeprefix("row"))] = cell
    return cells


def same_sets(found, expected):
    return len({*zip(found, expected, strict=True)}) == len(set(found)) == len(set(expected))


@pytest.mark.parametrize("order", [slice(None), SHUFFLE], ids=["sorted", "shuffled"])
@pytest.mark.parametrize(
    ("name", "codes"),
    [
        ("ring_id", 7919 * SUBJECTS % 1009),
        ("Chick", SUBJECTS + 1),
        ("unit", SUBJECTS + 1),
        ("unit", [f"{chr(65 + subject)}x" for subject in SUBJECTS]),
    ],
)
def test_a_repeating_identifier_gives_the_subjects_and_is_no_feature(read, order, name, codes):
    data = read(table(order, **{name: codes}))
    assert data.names == ["x"]
    assert same_sets(data.dataset.subjects, SUBJECTS[order])
    assert name in data.dataset.grouping


def test_a_subject_may_be_in_several_classes(read):
    assert read(table(patient=np.arange(N) % 30)).dataset.n_subjects == 30


def test_a_few_patients_who_come_back_are_held_out_whole(read):
    patients = changed(7919 * np.arange(N) % 1009, row0=7, row1=7, row2=7, row3=9, row4=9, row5=9)
    patients = changed(patients, row40=7, row41=7, row42=9, row43=11, row44=11, row10=11)
    assert same_sets(read(table(SHUFFLE, patient_id=patients)).dataset.subjects, np.array(patients)[SHUFFLE])


def test_a_subjects_own_measurement_groups_rows_and_stays_a_feature(read):
    data = read(table(SHUFFLE, baseline=100 + 7919 * SUBJECTS % 1009))
    assert data.names == ["x", "baseline"]
    assert data.dataset.n_subjects == 20


def test_subjects_are_found_beside_named_features_and_can_be_overruled(read):
    text = table(unit=SUBJECTS + 1, cage=np.arange(N) % 12)
    assert read(text, features=["x"]).dataset.n_subjects == 20
    assert read(text, exclude=["unit"]).dataset.n_subjects == 20
    assert read(text, features=["x"], group="none").dataset.subjects is None
    declared = read(text, features=["x"], group="cage").dataset
    assert (declared.n_subjects, declared.grouping) == (12, "")
    with pytest.raises(InputError, match="row 3: 'cage' is empty"):
        read(table(cage=changed(SUBJECTS, row1="")), group="cage")


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("site_id", np.arange(N) % 10),
        (
            "sample",
            changed(np.arange(N) % 30, row29=40, row28=41)[:30] + list(range(15)) + list(range(50, 65)),
        ),
        ("fish", np.random.default_rng(0).poisson(6, N)),
        ("flipper", np.random.default_rng(0).normal(190 + 30 * (SORTED == "west"), 3).round()),
    ],
)
def test_other_repeating_values_are_not_subjects(read, name, cells):
    assert read(table(SHUFFLE, **{name: cells})).dataset.subjects is None


RISING = 4000 + np.random.default_rng(3).integers(1, 90, N).cumsum()


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("accession", RISING, "identifier"),
        ("MRN", RISING, "identifier"),
        ("pid", RISING, "identifier"),
        ("copy", changed(SORTED, row4="eats"), "restates the label"),
        ("copy", changed(1 + (SORTED == "west"), row4=11), "restates the label"),
        ("cause", ["", "", ""] * 10 + ["heart", "lung", "other"] * 10, "only for the class 'west'"),
    ],
)
def test_a_plain_leak_is_left_out(read, name, cells, reason):
    data = read(table(**{name: cells}))
    assert data.names == ["x"]
    assert reason in data.left_out[name]


@pytest.mark.parametrize(
    ("cells", "order"),
    [
        (RISING, slice(None)),
        (RISING[::-1], slice(None)),
        (RISING, SHUFFLE),
        (changed(SORTED, row4="west"), SHUFFLE),
        (changed(SORTED, row4="west", row5="west", row50="east"), SHUFFLE),
        (changed(SORTED == "west", row4=True), SHUFFLE),
        (np.repeat(["Kent", "Essex", "Devon", "Avon"], 15), SHUFFLE),
    ],
)
def test_a_doubtful_leak_is_asked_about_and_either_answer_works(read, cells, order):
    text = table(order, k=cells)
    with pytest.raises(InputError, match=r"column 'k'.*exclude=\['k'\].*include=\['k'\]"):
        read(text)
    assert read(text, exclude=["k"]).names == ["x"]
    assert read(text, include=["k"]).names == ["x", "k"]


def test_strong_measurements_are_not_leaks(read):
    is_west = SORTED == "west"
    data = read(table(length=NOISE[::-1] + 20 * is_west, test=is_west ^ (np.arange(N) % 10 == 0)))
    assert data.names == ["x", "length", "test"]


def test_a_measurement_that_one_class_lacks_is_kept(read):
    data = read(table(radius=[""] * 30 + list(NOISE[:30] + 9)))
    assert data.names == ["x", "radius"]


@pytest.mark.parametrize("prefix", ["", "new_"])
def test_our_own_answers_are_not_features(read, tmp_path, prefix):
    data = read(table(p_value=changed(NOISE[::-1], row3="")))
    save(GaussianClassifier().fit(data.dataset, None), tmp_path / "m.hb")
    paths = [str(tmp_path / name) for name in ("m.hb", "table.csv", "out.csv")]
    with pytest.raises(SystemExit, match="0"):
        main(["predict", *paths[:2], "-o", paths[2], "--explain", f"--prefix={prefix}"])
    again = read_labelled(paths[2], "class")
    assert again.names == ["x", "p_value"]
    assert set(again.left_out.values()) == {"an earlier prediction"}


def frequencies(name):
    cells = [(label, deck, sex) for label in ("no", "yes") for deck in "ABC" for sex in ("f", "m")]
    counts = [0, 5, 118, 154, 3, 35, 140, 57, 1, 80, 14, 20]
    lines = (f"{','.join(cell)},{count}\n" for cell, count in zip(cells, counts, strict=True))
    return f"class,deck,sex,{name}\n" + "".join(lines)


@pytest.mark.parametrize("options", [{}, {"features": ["sex"]}])
@pytest.mark.parametrize("name", ["Freq", "n"])
def test_a_frequency_table_counts_its_rows(read, name, options):
    data = read(frequencies(name), **options)
    assert data.dataset.counts.tolist() == [315, 312]
    assert name not in data.names
    assert data.dataset.subjects is None
    assert np.bincount(data.row_numbers)[2:5].tolist() == [0, 5, 118]


def test_counts_under_another_name_are_asked_about(read):
    with pytest.raises(InputError, match=r"count='people'.*include=\['people'\]"):
        read(frequencies("people"))
    assert len(read(frequencies("people"), count="people").labels) == 627
    assert len(read(frequencies("people"), include=["people"]).labels) == 12
    with pytest.raises(InputError, match=r"row 4, column 'n': '1\.5' is not a count"):
        read(frequencies("n").replace("118", "1.5"), count="n")
    with pytest.raises(InputError, match="must be from 1 to"):
        read(frequencies("n").replace("118", "9" * 12))


def test_a_measured_count_is_a_feature(read):
    assert read(table(count=np.random.default_rng(0).poisson(9, N))).names == ["x", "count"]


VALUES = np.random.default_rng(4).normal([40, 18], [3, 1], (12, 2)).round(1)
RECORDS = [f"{'ab'[row // 6]},{x},{y}" for row, (x, y) in enumerate(VALUES)]


def figures(name, values):
    return f"{name},{values[0]:.2f},{values[1]:.2f}"


@pytest.mark.parametrize(
    "lines",
    [
        [*RECORDS, figures("Total", VALUES.sum(0))],
        [*RECORDS, figures("Yhteensä", VALUES.sum(0))],
        [*RECORDS, ",,", figures("Mean", VALUES.mean(0)), figures("SD", VALUES.std(0)), "n,12,12"],
        [
            *RECORDS,
            figures("Min", VALUES.min(0)),
            figures("Max", VALUES.max(0)),
            figures("Average", VALUES.mean(0)),
        ],
        [
            *RECORDS[:6],
            figures("a Total", VALUES[:6].sum(0)),
            *RECORDS[6:],
            figures("b Total", VALUES[6:].sum(0)),
        ],
        [
            *RECORDS[:6],
            figures("mean", VALUES[:6].mean(0)),
            figures("s.d.", VALUES[:6].std(0)),
            *RECORDS[6:],
            figures("mean", VALUES[6:].mean(0)),
            figures("s.d.", VALUES[6:].std(0)),
            figures("Grand total", VALUES.sum(0)),
        ],
        [*RECORDS, "Measured with dial calipers,,", "* estimated,,"],
        [*RECORDS[:6], "Spring,,", *RECORDS[6:]],
        [*RECORDS[:6], "class,x,y", *RECORDS[6:]],
    ],
)
def test_rows_that_are_not_records_are_left_out_aloud(read, lines):
    data = read("\n".join(["class,x,y", *lines]))
    assert data.classes == ["a", "b"]
    assert data.values.tolist() == VALUES.tolist()
    assert data.notes[0].startswith("Left out")


def test_a_summary_is_found_without_a_label(read):
    text = "\n".join(["name,x,y", *RECORDS, figures("Mean", VALUES.mean(0)), figures("SD", VALUES.std(0))])
    assert read(text, label=None, features=["x", "y"]).values.tolist() == VALUES.tolist()


def test_words_that_only_sound_like_summaries_are_records(read):
    names = changed([f"dog {row}" for row in range(N)], row7="Total", row59="Max")
    data = read(table(name=names, rating=["good", "average", "poor"] * 20, state=["SD", "N"] * 30))
    assert (len(data.labels), data.notes) == (N, [])
    places = {"lat": 50 + NOISE / 100, "lon": 10 + NOISE[::-1] / 100, "zone": [32] * N}
    assert len(read(table(rating=["good", "fair", "poor", "average"] * 15, **places)).labels) == N


@pytest.mark.parametrize(
    "slip", ["Adeile", "Adelei", "Adele", "Adellie", "Adelis", "Adelie?", "cf. Adelie", "Ad"]
)
def test_a_doubtful_label_is_asked_about(read, slip):
    text = table(**{"class": changed(["Adelie", "Gentoo"] * 30, row6=slip)})
    with pytest.raises(
        InputError, match=f"row 8, column 'class': '{re.escape(slip)}' may be meant as 'Adelie'"
    ):
        read(text)
    assert read(text, missing=[slip]).classes == ["Adelie", "Gentoo"]
    assert slip in read(text, not_missing=[slip]).classes


@pytest.mark.parametrize(
    ("usual", "rare"),
    [("site1", "site2"), ("type A", "type B"), ("stage VIII", "stage VII"), ("female", "male"), ("A", "A+")],
)
def test_a_rare_class_with_a_similar_name_is_a_class(read, usual, rare):
    assert rare in read(table(**{"class": changed([usual, "other"] * 30, row6=rare)})).classes


def test_a_ditto_mark_is_not_a_class(read):
    with pytest.raises(InputError, match=r"row 3, column 'class'.*ditto mark"):
        read(table(**{"class": changed(SORTED, row1="''")}))


def test_one_run_lists_every_problem(read):
    columns = {"class": changed(SORTED, row2="eats"), "y": changed(NOISE, row5="3o.1")}
    with pytest.raises(InputError, match=r"(?s)3 problems.*'eats'.*'3o\.1'.*'-999'"):
        read(table(**columns, z=changed(NOISE, row9=-999)))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("ID", changed(RISING, row1="12.4/7", row2=731.1)),
        ("recordNumber", changed(RISING[SHUFFLE], row1="KB 9 C")),
        ("k", changed(range(N), row9="9b")),
        ("year", changed(2007 + np.arange(N) % 3, row9="ca. 2008")),
        ("notes", changed([""] * N, row1=2, row2=3, row3="see above")),
        ("notes", changed(["fine"] * N, row1="#NAME?", row2="odd")),
    ],
)
def test_a_column_that_is_not_used_stops_nothing(read, name, cells):
    assert read(table(**{name: cells})).names == ["x"]


def test_named_features_are_read_alone_from_a_wide_table(read):
    wide = {f"m{column}": NOISE + column for column in range(1100)}
    text = table(**wide, bad=["#REF!"] * N, patient=SUBJECTS)
    data = read(text, features=["m1099", "m7"])
    assert data.values.tolist() == np.column_stack([wide["m1099"], wide["m7"]]).tolist()
    assert data.dataset.n_subjects == 20
    with pytest.raises(InputError, match="the limit is 1,000"):
        read(text)


def test_a_wider_grouping_of_the_classes_is_no_feature(read):
    species = np.arange(N) % 4
    shared = np.array(["one", "one", "two", "two"])[species]
    data = read(table(**{"class": species, "Genus": shared, "crest": shared, "region": SORTED}))
    assert data.names == ["x", "crest", "region"]
    assert data.left_out == {"Genus": "it is a wider grouping of the classes"}
