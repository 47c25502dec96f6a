"""Writing a file so that it is either whole or untouched."""

import os
import secrets
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from hullbayes.errors import InputError

AnyPath = str | os.PathLike[str]


def check_output(path: AnyPath, inputs: Iterable[AnyPath | None] = ()) -> None:
    """Refuse an output that is one of the inputs or has nowhere to go. Call it before long work."""
    path = Path(path)
    if path.is_dir() and str(path) != "-":
        raise InputError(f"The output {path} is a folder. Give the name of a file.")
    if not path.resolve().parent.is_dir():
        raise InputError(f"Cannot write {path}, because there is no folder {path.parent}.")
    for source in inputs:
        if source is not None and _would_overwrite(path, Path(source)):
            raise InputError(f"The output would overwrite an input, {source}. Choose another name.")


@contextmanager
def atomic_output(path: AnyPath, inputs: Iterable[AnyPath | None] = ()) -> Iterator[IO[bytes]]:
    """A binary file that takes the place of `path` only when the block ends without an error.

    The path "-" is standard output. It, pipes and devices are written directly.
    """
    check_output(path, inputs)
    if str(path) == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    names_a_stream = str(path) in ("/dev/stdout", "/dev/stderr") or Path(path).parent == Path("/dev/fd")
    if names_a_stream or (Path(path).exists() and not Path(path).is_file()):
        with open(path, "ab") as device:
            yield device
        return
    target = Path(path).resolve()  # A link keeps pointing at the new contents.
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


def _would_overwrite(output: Path, source: Path) -> bool:
    if source.is_dir():
        return str(output) != "-" and source.resolve() in output.resolve().parents
    try:
        read = os.stat(sys.stdin.fileno() if str(source) == "-" else source)
        written = os.stat(sys.stdout.fileno() if str(output) == "-" else output)
    except OSError:  # A new output overwrites nothing, and a missing source is reported when it is read.
        return False
    return stat.S_ISREG(written.st_mode) and os.path.samestat(read, written)
