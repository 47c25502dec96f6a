import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hullbayes import GaussianClassifier, Hull, InputError
from hullbayes.data.dataset import Dataset
from hullbayes.data.matching import encode
from hullbayes.geometry import overlap

LABELS = list("aaaabbbb")
TABLE = pd.DataFrame({"u": [1, 2, 1.2, 1.5, 5, 6, 7, 6.5], "v": [3, 1, 2, 4, 4, 2, 5, 3.0]})


@pytest.mark.parametrize(
    "X", [TABLE.assign(v="not measured"), TABLE[["u"]], TABLE.assign(v=pd.Timestamp(0), note="x")]
)
def test_an_absent_column_may_hold_anything_or_be_left_out(X):
    model = GaussianClassifier().fit(TABLE, LABELS)
    assert_allclose(model.predict_proba(X, absent=["v"]), model.predict_proba(TABLE.assign(v=np.nan)))


def test_an_absent_column_may_be_left_out_of_an_array():
    X = TABLE.to_numpy()
    model = GaussianClassifier().fit(X, LABELS)
    assert_allclose(model.predict_proba(X[:, 1:], absent=[0]), model.predict_proba(X, absent=[0]))


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("null_encoding", ["mask", "encode"])
def test_null_labels_in_a_dictionary_are_refused(chunked, null_encoding):
    labels = pa.array([*"aaaabbb", None]).dictionary_encode(null_encoding)
    with pytest.raises(InputError, match=r"no label.*row index 7"):
        GaussianClassifier().fit(TABLE, pa.chunked_array([labels]) if chunked else labels)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_reordered_columns_are_refused(library):
    X, swapped = (library(TABLE[list(order)].to_dict("list")) for order in ("uv", "vu"))
    with pytest.raises(InputError, match="same order"):
        GaussianClassifier().fit(X, LABELS).predict(swapped)
    for ask in (Hull(X).contains, Hull(X).project, lambda table: overlap(Hull(X), Hull(table))):
        with pytest.raises(InputError, match=r"in the order \['u', 'v'\]"):
            ask(swapped)
    assert Hull(X).contains(X).all()


@pytest.mark.parametrize(
    ("levels", "types"),
    [
        ([0.1, 0.3], ["float32", "float64", "str"]),
        ([0, 1], ["bool", "int8", "float32", "float64", "boolean", "object", "str", "category"]),
        ([2**53, 2**53 + 1], ["int64", "uint64", "Int64", "object", "str", "category"]),
        ([2**60 + 1, 2**61 + 1], ["int64", "float64"]),
    ],
)
def test_levels_are_the_same_in_any_type(levels, types):
    frames = [pd.DataFrame({"site": np.repeat(levels, 4)}).astype(kind) for kind in types]
    for fitted in frames:
        dataset = Dataset.of(fitted, LABELS, categorical="site")
        assert dataset.schema.n_levels == (2,)
        for predicted in frames if fitted["site"].dtype != float or levels[0] < 2**53 else ():
            assert_array_equal(encode(dataset.schema, predicted).values, dataset.values)


def test_a_code_that_differs_beyond_single_precision_is_a_new_level():
    schema = Dataset.of(pd.DataFrame({"batch": [20230101, 7] * 4}), LABELS, categorical="batch").schema
    assert encode(schema, pd.DataFrame({"batch": [20230100.0, 20230101.0]})).values.tolist() == [[2], [0]]


def test_groups_must_be_named():
    with pytest.raises(TypeError, match="positional"):
        GaussianClassifier().fit(TABLE, LABELS, np.ones(8))


def test_limits_are_encoded_in_a_frame():
    cells = [1.5, "<0.05", ">200", "BDL", None, "2", "ND (<0.1)", 3]
    rows = Dataset.of(pd.DataFrame({"lead": cells}), LABELS).rows
    nan = np.nan
    assert_array_equal(rows.values[:, 0], [1.5, nan, nan, nan, nan, 2, nan, 3])
    assert_array_equal(rows.censoring.sides[:, 0], [0, -1, 1, -1, 0, 0, -1, 0])
    assert_array_equal(rows.censoring.limits[:, 0], [nan, 0.05, 200, nan, nan, nan, 0.1, nan])


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
@pytest.mark.parametrize("repeats", [1, 7000])
def test_numbers_of_several_types_beside_text_keep_their_values_and_places(library, repeats):
    table = pd.DataFrame(
        {
            "count": pd.array([2**40 + 1, None, 3] * repeats, "Int64"),
            "site": ["b", "a", None] * repeats,
            "single": np.tile(np.float32([0.5, np.nan, 2.25]), repeats),
            "zinc": ["<1", "2", "3"] * repeats,
            "small": np.tile(np.int8([1, 2, 3]), repeats),
        }
    )
    expected = [[2**40 + 1, 1, 0.5, np.nan, 1], [np.nan, 0, np.nan, 2, 2], [3, np.nan, 2.25, 3, 3]] * repeats
    dataset = Dataset.of(library(table), [0, 1, 1] * repeats)
    assert_array_equal(dataset.values, expected)
    assert_array_equal(encode(dataset.schema, library(table)).values, expected)
