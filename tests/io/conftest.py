import pytest

from hullbayes.io import Conventions, Selection, read_labelled


@pytest.fixture
def read(tmp_path):
    """Read text or bytes as a labelled table. Options go to `Selection` or `Conventions` by name."""

    def read(content, label="class", **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        selection = {name: options.pop(name) for name in list(options) if name in Selection.__annotations__}
        return read_labelled(path, label, Selection(**selection), Conventions(**options))

    return read
