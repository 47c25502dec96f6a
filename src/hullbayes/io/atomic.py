"""Writing a file so that it is either whole or untouched."""

import os
import secrets
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO

from hullbayes.errors import InputError
from hullbayes.io.output_kinds import Kind, check_kind

AnyPath = str | os.PathLike[str]


def check_output(path: AnyPath, inputs: Iterable[AnyPath | None] = (), *, kind: Kind) -> None:
    """Refuse an output that has nowhere to go, or would harm another file. Call it before long work.

    It must not be one of the `inputs`, and its name and any file that it replaces must suit its `kind`.
    """
    path = Path(path)
    if path.is_dir() and str(path) != "-":
        raise InputError(f"The output {path} is a folder. Give the name of a file.")
    if not _target(path).parent.is_dir():
        raise InputError(f"Cannot write {path}, because there is no folder {path.parent}.")
    if _target(path).is_symlink():
        raise InputError(f"Cannot write {path}, because it is a link that leads round in a circle.")
    for source in inputs:
        if source is not None and _would_overwrite(path, Path(source)):
            raise InputError(f"The output would overwrite an input, {source}. Choose another name.")
    if str(path) != "-" and not _names_a_stream(path):
        check_kind(path, kind)
    if kind == "model" and _names_a_stream(path) and path.is_file() and path.stat().st_size:
        raise InputError(f"{path} leads to a file that is not empty, and a model cannot be added to it.")


@contextmanager
def atomic_output(path: AnyPath, inputs: Iterable[AnyPath | None] = (), *, kind: Kind) -> Iterator[IO[bytes]]:
    """A binary file that takes the place of `path` only when the block ends without an error.

    The path "-" is standard output. A table is written to it, and to pipes and devices, as it is made.
    """
    check_output(path, inputs, kind=kind)
    if str(path) == "-" or _names_a_stream(Path(path)) or (Path(path).exists() and not Path(path).is_file()):
        with nullcontext(sys.stdout.buffer) if str(path) == "-" else open(path, "ab") as stream:
            if kind == "table":
                yield stream
            else:
                with tempfile.TemporaryFile() as whole:  # A zip's writer goes back over what it wrote.
                    yield whole
                    whole.seek(0)
                    shutil.copyfileobj(whole, stream)
            stream.flush()
        return
    target = _target(Path(path))  # A link keeps pointing at the new contents.
    if target.exists() and not os.access(target, os.W_OK):
        raise InputError(f"The output {path} is read-only. Choose another name.")
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.part")
    try:
        with open(draft, "xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        if error.filename in (None, draft, str(draft)):
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


def _target(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Unlike `resolve`, this does not raise on a loop of links.


def _names_a_stream(path: Path) -> bool:
    return str(path) in ("/dev/stdout", "/dev/stderr") or str(path.parent) in ("/dev/fd", "/proc/self/fd")


def _would_overwrite(output: Path, source: Path) -> bool:
    if source.is_dir():
        return str(output) != "-" and _target(source) in _target(output).parents
    try:
        read = os.stat(sys.stdin.fileno() if str(source) == "-" else source)
        written = os.stat(sys.stdout.fileno() if str(output) == "-" else output)
    except OSError:  # A new output overwrites nothing, and a missing source is reported when it is read.
        return False
    return stat.S_ISREG(written.st_mode) and os.path.samestat(read, written)
