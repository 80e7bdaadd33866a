"""Checking the zip archive that a docx or an xlsx is, before anything parses it."""

import sys
import zipfile
from typing import BinaryIO

from core.errors import InputError, in_brief

_OLE_SIGNATURE = bytes.fromhex("d0cf11e0a1b11ae1")
_ENCRYPTED = 1  # a bit of a member's flags
_MOST_MEMBERS = 20_000
_CHUNK = 1 << 20


def check_unpacked(file: BinaryIO, name: str, limit: int) -> None:
    """Refuse all but a sound archive of at most `limit` bytes unpacked. Rewinds the file."""
    file.seek(0)
    start = file.read(len(_OLE_SIGNATURE))
    if not start:
        raise InputError(f"{name} is empty (0 bytes). Save or copy it again.")
    if start == _OLE_SIGNATURE:
        raise InputError(
            f"{name} is protected by a password, or is in Office's old format (.doc or .xls). "
            "Open it, and save it with no password as .docx or .xlsx."
        )
    if not start.startswith(b"PK"):
        raise InputError(
            f"{name} isn't the kind of file that its name says. Give it its true extension, "
            "or save it again as .docx or .xlsx."
        )
    try:
        with zipfile.ZipFile(file) as archive:
            _check_members(archive, name, limit)
    except InputError:
        raise
    except Exception as error:  # zipfile passes on those of zlib, struct and the file
        raise InputError(f"{name} is damaged: {in_brief(error)}. Save or copy it again.") from error
    finally:
        file.seek(0)


def _check_members(archive: zipfile.ZipFile, name: str, limit: int) -> None:
    members = archive.infolist()
    too_large = InputError(
        f"{name} unpacks to more than {limit >> 20:,} MB. Split it, or save it without pictures."
    )
    if len(members) > _MOST_MEMBERS:
        raise InputError(f"{name} unpacks to more than {_MOST_MEMBERS:,} files. Split it.")
    if sum(member.file_size for member in members) > limit:
        raise too_large
    room = limit
    for member in members:
        if member.flag_bits & _ENCRYPTED:
            raise InputError(f"{name} is protected by a password. Save it without one.")
        # Office uses no other method, and zipfile unpacks the others with no bound.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile("packed by a method that Office doesn't use")
        member.file_size = sys.maxsize  # the stated size may be false, and zipfile stops at it
        with archive.open(member) as packed:
            while chunk := packed.read(_CHUNK):
                if (room := room - len(chunk)) < 0:
                    raise too_large
