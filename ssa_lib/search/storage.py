"""Where a search is stored: a SQLite file of any name, or a database URL.

SQLAlchemy is slow to import, so only a search that is stored imports it.
"""

import os
import re
import sqlite3
from pathlib import Path

from optuna.storages import RDBStorage

from ssa_lib.errors import InputError

Storage = str | os.PathLike[str]

_URL = re.compile(r"[\w+]{2,}://")  # one letter would be a Windows drive
_SQLITE_HEADER = b"SQLite format 3\0"  # the first bytes of every SQLite file


def open_storage(storage: Storage) -> RDBStorage:
    """Connect to the database. A new file is created, with its directories."""
    from sqlalchemy.exc import DatabaseError

    name = os.fspath(storage)
    try:
        return RDBStorage(name) if _URL.match(name) else _open_file(name)
    except DatabaseError as error:
        raise InputError(
            f"{name} is not a search log ({error.orig}): name a new file."
        ) from error


def _open_file(name: str) -> RDBStorage:
    path = Path(name).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)

    def connect() -> sqlite3.Connection:
        return sqlite3.connect(path, check_same_thread=False)

    # In a URL, SQLAlchemy would interpret a name's ? and %, and Optuna its braces.
    # So this URL only says "a SQLite file", and `connect` says which.
    return RDBStorage("sqlite:///unused", engine_kwargs={"creator": connect})


def check_storage(storage: object) -> None:
    """Refuse what cannot hold a search log, without writing or connecting."""
    name = os.fspath(storage) if isinstance(storage, os.PathLike) else storage
    if not isinstance(name, str) or not name or "\0" in name:
        raise InputError(
            f"storage={storage!r} is not allowed: "
            "give a file name such as 'run.db', or a database URL."
        )
    if _URL.match(name):
        _check_url(name)
        return
    try:
        _check_file(name)
    except OSError as error:
        raise InputError(
            f"storage={name!r} cannot be opened ({error.strerror}): name another file."
        ) from error


def _check_url(url: str) -> None:
    from sqlalchemy.engine import make_url
    from sqlalchemy.exc import ArgumentError

    try:
        make_url(url).get_dialect().import_dbapi()
    except (ArgumentError, ValueError) as error:
        raise InputError(
            f"storage={url!r} is not a database URL ({error}): "
            "give one such as 'sqlite:///run.db', or a file name."
        ) from error
    except ImportError as error:
        shown = make_url(url).render_as_string(hide_password=True)
        raise InputError(
            f"storage={shown!r} needs a database driver ({error}): "
            "install it, or give a file name."
        ) from error


def _check_file(name: str) -> None:
    path = Path(name).absolute()
    if path.is_dir():
        raise InputError(
            f"storage={name!r} is a directory: name a file in it, such as 'run.db'."
        )
    if path.exists():
        with path.open("rb") as file:
            header = file.read(len(_SQLITE_HEADER))
        if not _SQLITE_HEADER.startswith(header):  # an empty file is a new database
            raise InputError(
                f"{name} is not a search log (file is not a database): name a new file."
            )
        return
    folder = next(parent for parent in path.parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(
            f"storage={name!r} cannot be created, as {folder} is not a directory "
            "that you can write to: name a file elsewhere."
        )
