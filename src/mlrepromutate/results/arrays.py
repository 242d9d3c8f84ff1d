"""NumPy's .npy and .npz formats, read without NumPy and without ever unpickling."""

import io
import math
import re
import struct
import zipfile
from collections.abc import Iterator

from mlrepromutate.model.literals import literal_in
from mlrepromutate.results.readings import LONGEST_SERIES, Reading, storable
from mlrepromutate.results.series import condensed

_MAGIC = b"\x93NUMPY"
_CODES = {
    "b1": "?", "i1": "b", "i2": "h", "i4": "i", "i8": "q", "u1": "B", "u2": "H", "u4": "I", "u8": "Q",
    "f2": "e", "f4": "f", "f8": "d",
}  # fmt: skip


def read_npz(content: bytes, limit: int) -> Iterator[Reading]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > limit:
            raise ValueError("too large")
        for name in archive.namelist():
            yield from read_npy(archive.read(name), name.removesuffix(".npy"))


def read_npy(content: bytes, label: str) -> Iterator[Reading]:
    """Raises ValueError for anything but an array of plain numbers."""
    if not content.startswith(_MAGIC):
        raise ValueError("not an .npy file")
    header_start = 10 if content[6:7] == b"\x01" else 12
    start = header_start + int.from_bytes(content[8:header_start], "little")
    header = literal_in(content[header_start : min(start, 10_000)].decode())
    kind = re.fullmatch(r"([<>|])(\w\d)", str(header["descr"]))
    if kind is None or kind[2] not in _CODES:
        raise ValueError("not an array of numbers")
    shape = header["shape"]
    layout = f"{'>' if kind[1] == '>' else '<'}{math.prod(shape)}{_CODES[kind[2]]}"
    numbers = struct.unpack_from(layout, content, start)
    # One NaN or infinity shows in the sum, which spares a look at each of a million numbers.
    is_storable = kind[2] != "u8" and math.isfinite(sum(numbers))
    values = numbers if is_storable else tuple(map(storable, numbers))
    if len(shape) > 1:
        yield Reading(label, "x".join(map(str, shape)), "shape")
    if len(values) > LONGEST_SERIES:
        yield from condensed(label, values)
    else:
        yield from (Reading(label, value, index if shape else None) for index, value in enumerate(values))
