"""The kinds of output, and the names and existing files that each may take."""

import csv
import re
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from hullbayes.errors import InputError
from hullbayes.io.formats import signatures

Kind = Literal["model", "table", "report", "picture", "geojson"]


class _Output(NamedTuple):
    description: str
    endings: str
    formats: tuple[str, ...]


_TEXT_TABLE = "a table"
_OUTPUTS: dict[Kind, _Output] = {
    "model": _Output("a model", ".hb .zip", (signatures.MODEL,)),
    "table": _Output(
        "a table", ".csv .tsv .parquet .pq .tab", (_TEXT_TABLE, signatures.PARQUET, signatures.GZIP)
    ),
    "report": _Output("an HTML page", ".html .htm", (signatures.HTML,)),
    "picture": _Output("a picture", ".png .svg .pdf", (signatures.PNG, signatures.XML, signatures.PDF)),
    "geojson": _Output("GeoJSON", ".geojson .json", (signatures.GEOJSON,)),
}
_OTHER_ENDINGS = """
    .gz .xlsx .xlsm .xlsb .xls .ods .numbers .sav .dta .sas7bdat .xpt .rds .rda .rdata .mat .npy .npz .pkl
    .pickle .joblib .onnx .pt .h5 .hdf5 .nc .arrow .feather .ipc .orc .avro .jsonl .ndjson .xml .yaml .yml
    .toml .psv .db .sqlite .duckdb .sql .mdb .accdb .dbf .shp .gpkg .kml .kmz .gpx .doc .docx .odt .rtf
    .pptx .md .tex .jpg .jpeg .gif .tif .tiff .webp .eps .tar .tgz .bz2 .xz .zst .lz4 .7z .rar .py .r .ipynb
    .sh .js
"""
_KNOWN_ENDINGS = " ".join([_OTHER_ENDINGS, *(output.endings for output in _OUTPUTS.values())]).split()
_SAMPLE_BYTES = 2**16


def check_kind(path: Path, kind: Kind) -> None:
    """Refuse a name that promises another format, and an existing file of another kind."""
    output, name = _OUTPUTS[kind], path.name.lower()
    endings = output.endings.split()
    if kind == "table" and not name.endswith((".parquet.gz", ".pq.gz")):
        name = name.removesuffix(".gz")
    ending = Path(name).suffix
    if ending not in endings and (ending in _KNOWN_ENDINGS or (ending == ".txt" and kind != "table")):
        raise InputError(
            f"Cannot write {output.description} to {path}, whose name promises another format. "
            f"End its name in {' or '.join(endings[:3] if len(endings) > 2 else endings[:1])}."
        )
    if path.is_file() and path.stat().st_size:
        found = _contents(path)
        if found not in output.formats and (found or ending not in endings):
            raise InputError(
                f"{path} is {found or 'some other kind of file'}, and {output.description} would replace it. "
                "Choose another name, or delete it first."
            )


def _contents(path: Path) -> str | None:
    with path.open("rb") as file:
        start = file.read(_SAMPLE_BYTES)
    if found := signatures.identify(start[: signatures.SIGNATURE_BYTES]):
        return found
    lines = re.findall(r"[^\r\n]+", start.decode("latin-1"))
    for separator in ",;\t":
        widths = set(map(len, islice(csv.reader(lines, delimiter=separator), 2)))
        if len(widths) == 1 and widths != {1}:
            return _TEXT_TABLE
    return None
