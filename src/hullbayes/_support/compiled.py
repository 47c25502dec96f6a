"""How numerical kernels are compiled and spread over threads."""

import logging
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import caching, compiler, event
from numba.core.runtime import rtsys
from numba.extending import register_jitable
from numpy.typing import ArrayLike, DTypeLike, NDArray

from hullbayes.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")

_POOL_NAME = "hullbayes-chunks"
_REORDERED = {"reassoc", "contract"}


class _HealingCache(caching.FunctionCache):
    """A cache that only ever saves time: whatever cannot be read from it is compiled again."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            # Numba's own method would first spend 0.3 s on importing what only compiling needs.
            rtsys.initialize(target_context)
            return self._load_overload(sig, target_context)
        except Exception:  # Unpickling a damaged file can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # Saving reads the index too, which may be both damaged and unwritable.
            super().save_overload(sig, data)


class _LeanCompiler(compiler.CompilerBase):
    """Numba's pipeline without its searches for closures and array expressions, which kernels lack."""

    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        idle = "inline_closure_likes", "nopython_rewrites"
        pipeline.passes = [step for step in pipeline.passes if step[0].name() not in idle]
        pipeline.finalize()
        return [pipeline]


def _compile_lazily(function: Function, **options: Any) -> Any:
    # Reference counts and a C entry point would only take time to compile.
    options |= {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
    compiled: Any = numba.njit(pipeline_class=_LeanCompiler, **options)(function)
    with suppress(RuntimeError):  # Numba found nowhere to write its cache.
        compiled._cache = _HealingCache(function)  # What `cache=True` does, which takes no class.
    return compiled


def kernel(function: Function) -> Function:
    """Compile on first call, cache on disk, and release the GIL.

    A kernel cannot allocate or return an array, so its caller supplies working space. The cache watches
    only the kernel's own file, so kernels that call each other share a file.
    """
    return _compile_lazily(function)


def vector_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered for SIMD. Tests for NaN and infinity still work."""
    return _compile_lazily(function, fastmath=_REORDERED)


def subroutine(function: Function) -> Function:
    """A kernel that only other kernels call, and so needs no entry point for Python."""
    return _compile_lazily(function, no_cpython_wrapper=True)


def vector_subroutine(function: Function) -> Function:
    """A `vector_kernel` that only other kernels call."""
    return _compile_lazily(function, no_cpython_wrapper=True, fastmath=_REORDERED)


def inlined(function: Function) -> Function:
    """A part of one kernel. It is pasted into its caller, and so compiled once instead of twice."""
    return numba.njit(inline="always")(function)  # type: ignore[return-value]


@register_jitable(_nrt=True)
def multiply_into(left: NDArray[Any], right: NDArray[Any], product: NDArray[Any]) -> None:
    """A matrix product by BLAS, for kernels. Numba's own needs the reference counts that they go without."""
    np.dot(left, right, product)


def kernel_input(array: ArrayLike, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """The one layout that kernels are compiled for; any other would be compiled again."""
    converted = np.asarray(array, dtype, order="C")
    return converted if converted.flags.carray else converted.copy()


def thread_count() -> int:
    """HULLBAYES_THREADS, or else Numba's count, which joblib lowers inside its workers."""
    stated = os.environ.get("HULLBAYES_THREADS", "").strip()
    if stated.lower() in ("", "auto"):
        return int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    try:
        return max(1, int(stated))
    except ValueError:
        raise InputError(f"HULLBAYES_THREADS must be a whole number or 'auto', not {stated!r}.") from None


def map_chunks(work: Callable[[slice], Result], n_rows: int, chunk_rows: int) -> list[Result]:
    """Apply `work` to consecutive slices of rows, in order, on all cores.

    The slices do not depend on the thread count, so neither do the results. The pool lives for one
    call, which keeps it safe across a fork. Short chunks let Ctrl-C through.
    """
    chunks = [slice(start, min(start + chunk_rows, n_rows)) for start in range(0, max(n_rows, 1), chunk_rows)]
    already_spread = threading.current_thread().name.startswith(_POOL_NAME)
    if len(chunks) == 1 or already_spread or thread_count() == 1:
        return [work(chunk) for chunk in chunks]
    with ThreadPoolExecutor(min(thread_count(), len(chunks)), _POOL_NAME) as pool:
        return list(pool.map(work, chunks))


class _CompilationNotice(event.Listener):
    """Explains the pause, once, when one of our kernels is not in the cache."""

    announced = False

    def on_start(self, compilation: event.Event) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""  # Generated functions have none.
        if not self.announced and module.startswith("hullbayes."):
            self.announced = True
            logging.getLogger("hullbayes").warning("Compiling numerical code; this happens once.")

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _CompilationNotice())
