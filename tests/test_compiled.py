import importlib
import sys
import threading
from pathlib import Path

import numba
import pytest

from hullbayes import InputError
from hullbayes._support.compiled import _CompilationNotice, map_chunks, thread_count


def test_chunks_keep_their_order_and_nested_work_starts_no_more_threads(monkeypatch):
    monkeypatch.setenv("HULLBAYES_THREADS", "3")

    def work(rows):
        inner_threads = set(map_chunks(lambda _: threading.get_ident(), 4, 1))
        return rows.start, rows.stop, inner_threads == {threading.get_ident()}

    assert map_chunks(work, 7, 3) == [(0, 3, True), (3, 6, True), (6, 7, True)]


def test_the_thread_count_is_a_number_or_auto(monkeypatch):
    monkeypatch.setenv("HULLBAYES_THREADS", "auto")
    assert thread_count() >= 1
    monkeypatch.setenv("HULLBAYES_THREADS", "many")
    with pytest.raises(InputError, match="HULLBAYES_THREADS must be a whole number"):
        thread_count()


@pytest.mark.parametrize("ending", [".nbi", ".nbc"])
@pytest.mark.parametrize("damage", ["emptied", "cut short", "unwritable"])
def test_a_damaged_cache_is_compiled_again(tmp_path, monkeypatch, ending, damage):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("numba.config.CACHE_LOCATOR_CLASSES", "", raising=False)
    source = tmp_path / "doubling.py"
    source.write_text("from hullbayes._support.compiled import kernel\n@kernel\ndef double(x): return 2 * x")

    def used_afresh():
        sys.modules.pop("doubling", None)
        double = importlib.import_module("doubling").double
        assert double(21) == 42
        return double.stats

    (file,) = Path(used_afresh().cache_path).glob(f"doubling*{ending}")
    file.write_bytes(file.read_bytes()[: 60 if damage == "cut short" else 0])
    if damage == "unwritable":  # Permissions do not bind root.
        file.unlink()
        file.mkdir()
    assert used_afresh().cache_misses
    assert bool(used_afresh().cache_hits) == (damage != "unwritable")


def test_the_notice_leaves_other_programs_generated_functions_alone(caplog):
    generated = eval("lambda: 1", {})
    with numba.core.event.install_listener("numba:compile", _CompilationNotice()):
        assert numba.njit(generated)() == 1
    assert not caplog.records
