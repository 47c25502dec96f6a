import pandas as pd
import pytest

from hullbayes import BayesClassifier, GaussianClassifier, HullClassifier
from hullbayes.datasets import penguins_path


@pytest.fixture
def penguins():
    """The six measurements of the raw table, gaps and all, and the species."""
    table = pd.read_csv(penguins_path(raw=True))
    return table.filter(regex="Culmen|Flipper|Mass|Delta"), table["Species"].str.split().str[0]


@pytest.fixture(params=[BayesClassifier, GaussianClassifier, HullClassifier])
def preset(request):
    return request.param
