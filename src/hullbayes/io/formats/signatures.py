"""What a file holds, as its first bytes show."""

import re

#: How many bytes `identify` needs.
SIGNATURE_BYTES = 512

MODEL = "a hullbayes model"
ZIP, GZIP, BZIP2, XZ = "a zip archive", "a gzip file", "a bzip2 file", "an xz file"
PARQUET = "a Parquet file"
GEOJSON, JSON, HTML, XML = "GeoJSON", "JSON", "an HTML page", "XML"
PNG, PDF = "a PNG picture", "a PDF document"

_TEXT_START = rb"(\xef\xbb\xbf)?\s*"
_FIRST_IN_ZIP = rb"PK\x03\x04.{26}"
_SIGNATURES = {
    MODEL: _FIRST_IN_ZIP + rb"model\.json",
    "an OpenDocument file (.ods)": _FIRST_IN_ZIP + rb"mimetypeapplication/vnd\.oasis",
    ZIP: rb"PK(\x03\x04|\x05\x06)",
    GZIP: rb"\x1f\x8b",
    BZIP2: rb"BZh[1-9]1AY&SY",
    XZ: rb"\xfd7zXZ\x00",
    # The fifth byte opens a page header, which tells the format from a first column named PAR1.
    PARQUET: rb"PAR1[\x15\x19\x26]",
    GEOJSON: _TEXT_START + rb'\{.*"type":\s*"Feature',
    JSON: _TEXT_START + rb'(\{\s*["}]|\[\s*[\[{])',
    HTML: _TEXT_START + rb"(?i:<(!doctype html|html|table)\b)",
    XML: _TEXT_START + rb"<(\?xml|svg|gpx|kml)\b",
    PNG: rb"\x89PNG",
    PDF: rb"%PDF-",
    "an old (.xls) or password-protected workbook": rb"\xd0\xcf\x11\xe0",
    "an SPSS file (.sav)": rb"\$FL[23]",
    "a Stata file (.dta)": rb"<stata_dta>|[\x69-\x73][\x01\x02]\x01",
    "a SAS file": rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}",
    "an R data file (.rds or .RData)": rb"RD[AXB][23]\n|X\n\x00\x00",
    "a MATLAB file": rb"MATLAB \d\.\d MAT-file",
    "a NumPy array": rb"\x93NUMPY",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "an Arrow or Feather file": rb"ARROW1\x00|FEA1\x00|\xff{4}",
    "an HDF5 or NetCDF file": rb"\x89HDF|CDF[\x01\x02\x05]",
    "an SQLite database or a GeoPackage": rb"SQLite format 3\x00",
    "an Access database": rb"\x00\x01\x00\x00Standard (Jet|ACE)",
    "a shapefile": rb"\x00\x00\x27\x0a",
    "a dBase table (.dbf)": rb"[\x03\x83].[\x01-\x0c][\x01-\x1f]",
    "a JPEG picture": rb"\xff\xd8\xff",
    "a tar, 7z, RAR or Zstandard archive": rb".{257}ustar[\x00 ]|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd",
}


def identify(start: bytes) -> str | None:
    """The format, in words for a message, or None for any other, such as delimited text.

    >>> identify(b'[{"x": 1}]'), identify(b"x,y")
    ('JSON', None)
    """
    return next((name for name, pattern in _SIGNATURES.items() if re.match(pattern, start, re.DOTALL)), None)
