"""The SQLite file: opening it, bringing it up to date, transactions and copies."""

import errno
import fcntl
import json
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from streamer.errors import InputError, StateInUseError, StoreError
from streamer.store.migrations import APPLICATION_ID, FORMAT, migrate

FILE_NAME = "state.sqlite"
OLD_COPY = "state.before-upgrade.sqlite"
PRIVATE_FILE, PRIVATE_FOLDER = 0o600, 0o700  # readings tell when people are at home
BUSY_SECONDS = 30
MAX_WAL_BYTES = 4_000_000  # of the write-ahead log, before it is copied into the file


class Database:
    """A connection, for the other modules of this package to query."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self.path = path
        self.execute, self.execute_many = connection.execute, connection.executemany
        self._connection = connection
        self._terms: dict[str, int] = {}
        self._deferred: list[tuple[str, Sequence[Any]]] = []

    def value(self, query: str, *arguments: Any) -> Any:
        row = self.execute(query, arguments).fetchone()
        return row and row[0]

    def fact(self, name: str, default: Any = None) -> Any:
        text = self.value("SELECT json FROM facts WHERE name = ?", name)
        return default if text is None else json.loads(text)

    def set_fact(self, name: str, value: Any) -> None:
        """REPLACE would write a page of the index too."""
        statement = "INSERT INTO facts VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET json = ?2"
        self.execute(statement, (name, json.dumps(value)))

    def term(self, text: str) -> int:
        """A number for a text that many rows share, such as a layout or a phase's name."""
        if text not in self._terms:
            known = self.known_term(text)
            self._terms[text] = (
                known or self.execute("INSERT INTO terms VALUES (NULL, ?)", (text,)).lastrowid or 0
            )
        return self._terms[text]

    def known_term(self, text: str) -> int:
        """0 for one that was never stored."""
        return int(self.value("SELECT id FROM terms WHERE text = ?", text) or 0)

    def text_of(self, term: int) -> str:
        return str(self.value("SELECT text FROM terms WHERE id = ?", term))

    def bytes_used(self) -> int:
        pages = self.value("PRAGMA page_count") - self.value("PRAGMA freelist_count")
        return int(pages * self.value("PRAGMA page_size"))

    def damaged(self, cause: str) -> Exception:
        return _unusable(self.path, cause)

    def defer(self, statement: str, row: Sequence[Any]) -> None:
        """Inside a transaction. It is executed before the next commit, and does not call for one."""
        self._deferred.append((statement, row))

    def execute_deferred(self) -> None:
        deferred, self._deferred = self._deferred, []
        for statement, row in deferred:
            self.execute(statement, row)

    def is_committed(self) -> bool:
        return not self._deferred

    def commit(self) -> None:
        """What has been deferred. This comes before anyone is shown what follows from it."""
        if self._deferred:
            with self.transaction():
                pass

    def _after_commit(self) -> None:
        pass

    @contextmanager
    def transaction(self, *, may_defer: bool = False) -> Iterator[None]:
        """What is written in it is on the disk when it ends, unless it may defer and wrote nothing else."""
        connection, deferred = self._connection, self._deferred.copy()
        try:
            with connection:
                self.execute("BEGIN IMMEDIATE")
                changes = connection.total_changes
                yield
                if may_defer and connection.total_changes == changes:
                    return
                self.execute_deferred()
        except BaseException as error:
            self._deferred = deferred
            self._terms.clear()  # some may have been rolled back
            if not isinstance(error, sqlite3.Error):
                raise
            raise StoreError(
                f"{self.path}: {error}. Nothing unsaved was acknowledged, so the broker still has it"
            ) from None
        self._after_commit()


class Store(Database):
    """The state of one daemon, which holds the folder's lock."""

    def __init__(self, folder: Path, *, is_durable: bool = True) -> None:
        path = folder / FILE_NAME
        try:
            folder.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
            self._lock = os.open(folder / "lock", os.O_WRONLY | os.O_CREAT, PRIVATE_FILE)
        except OSError as error:
            raise _refused(f"state_dir: {folder}", error) from None
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            _create_if_absent(path)
            _make_private(path)
            connection = sqlite3.connect(path, isolation_level=None, timeout=BUSY_SECONDS)
            _prepare(connection, path, is_durable=is_durable)
        except BaseException as error:
            os.close(self._lock)
            if isinstance(error, BlockingIOError):
                raise StateInUseError(f"state_dir: {folder}: another streamer is using it") from None
            if isinstance(error, OSError):
                raise _refused(str(path), error) from None
            raise _unusable(path, error) if isinstance(error, sqlite3.Error) else error from None
        super().__init__(connection, path)
        self._wal = f"{path.resolve()}-wal"
        self.on_commit: Callable[[], None] = lambda: None

    def _after_commit(self) -> None:
        self.on_commit()
        with suppress(OSError, sqlite3.OperationalError):  # all is safe in the log, and the next tries again
            if os.stat(self._wal).st_size > MAX_WAL_BYTES:  # noqa: PTH116 (Path's costs several times more)
                self._checkpoint()

    def _checkpoint(self) -> None:
        """The only one beside other connections, and it shuts every writer out.

        SQLite up to 3.51.2 can lose pages if a commit starts the log afresh just as a checkpoint begins.
        """
        with closing(sqlite3.connect(self.path, isolation_level=None, timeout=BUSY_SECONDS)) as writer:
            writer.execute("BEGIN IMMEDIATE")
            self.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def close(self) -> None:
        self._connection.close()
        os.close(self._lock)


def _create_if_absent(path: Path) -> None:
    """A new state appears with its tables, so a file without them has always been damaged."""
    if _has_state(path):
        return
    new = path.with_suffix(".new")
    for left in [*path.parent.glob(f"{new.name}*"), *path.parent.glob(f"{path.name}-*")]:
        left.unlink()  # the log of a file that was moved away would be applied to this one
    new.touch(PRIVATE_FILE)
    with closing(sqlite3.connect(new, isolation_level=None)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        migrate(connection, 0)
    flush(new)
    new.rename(path.resolve())


def _has_state(path: Path) -> bool:
    """This comes before SQLite sees an empty file, for which it would delete the log."""
    if not path.exists():
        if (draft := path.with_suffix(".draft")).exists():
            raise _unusable(draft, "it is a backup that was never finished")
        return False
    if not path.stat().st_size:
        raise _unusable(path, "it is empty")
    return True


def flush(path: Path) -> None:
    """A file or a folder, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _make_private(path: Path) -> None:
    """SQLite gives new journal files the mode of the database."""
    for file in path.parent.glob(f"{path.name}*"):
        if (status := file.stat()).st_mode & 0o007 and status.st_uid == os.geteuid():
            file.chmod(PRIVATE_FILE)


def _prepare(connection: sqlite3.Connection, path: Path, *, is_durable: bool) -> None:
    version = _format_of(connection, path)
    _check_is_sound(connection, path)
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute(f"PRAGMA synchronous = {'FULL' if is_durable else 'OFF'}")
    connection.execute("PRAGMA wal_autocheckpoint = 0")
    connection.execute(f"PRAGMA journal_size_limit = {MAX_WAL_BYTES}")
    old_copy = path.with_name(OLD_COPY)
    if version < FORMAT and not old_copy.exists():
        _copy(connection, old_copy)
    migrate(connection, version)
    if old_copy.exists():
        _check_is_sound(connection, path)
        old_copy.unlink()


def _copy(connection: sqlite3.Connection, target: Path) -> None:
    """The target appears whole, or not at all."""
    draft = target.with_suffix(".draft")
    draft.unlink(missing_ok=True)
    draft.touch(PRIVATE_FILE)
    try:
        connection.execute("VACUUM INTO ?", (str(draft.resolve()),))
        flush(draft)
        draft.rename(target)
        flush(target.parent)
    finally:
        draft.unlink(missing_ok=True)


def _format_of(connection: sqlite3.Connection, path: Path) -> int:
    application, version = (
        connection.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version")
    )
    if application != APPLICATION_ID:
        raise InputError(f"{path}: is not streamer's state")
    if version > FORMAT:
        raise InputError(
            f"{path}: has format {version}, from a newer streamer; this release reads format {FORMAT}"
        )
    return int(version)


def _check_is_sound(connection: sqlite3.Connection, path: Path) -> None:
    if (verdict := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
        raise _unusable(path, verdict.splitlines()[-1])


def _refused(place: str, error: OSError) -> Exception:
    """A full disk may pass, so a supervisor should try again, which it does not after bad input."""
    may_pass = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EFBIG)
    return (StoreError if may_pass else InputError)(f"{place}: {error.strerror}")


def _unusable(path: Path, cause: object) -> Exception:
    if isinstance(cause, sqlite3.OperationalError):
        may_pass = cause.sqlite_errorcode & 0xFF in (
            sqlite3.SQLITE_FULL,
            sqlite3.SQLITE_IOERR,
            sqlite3.SQLITE_BUSY,
        )
        advice = "check the disk's free space and the folder's permissions"
        return (StoreError if may_pass else InputError)(f"{path}: {cause}; {advice}")
    return InputError(f"{path}: is damaged ({cause}); restore a backup, or move it away to start afresh")


@contextmanager
def _connected(folder: Path, mode: str) -> Iterator[sqlite3.Connection]:
    path = folder / FILE_NAME
    try:
        if not _has_state(path):
            raise InputError(f"{path}: there is no state yet")
        uri = f"{path.resolve().as_uri()}?mode={mode}"
        with closing(
            sqlite3.connect(uri, uri=True, isolation_level=None, timeout=BUSY_SECONDS)
        ) as connection:
            yield connection
    except sqlite3.Error as error:
        raise _unusable(path, error) from None
    except PermissionError as error:
        raise _refused(str(error.filename or path), error) from None


@contextmanager
def opened_beside(folder: Path, mode: Literal["ro", "rw"] = "ro") -> Iterator[Database]:
    """The state, for a thread or process other than the daemon that may be using it. Reads see one moment."""
    path = folder / FILE_NAME
    with _connected(folder, mode) as connection:
        if (version := _format_of(connection, path)) == FORMAT:
            connection.execute("BEGIN" if mode == "ro" else "PRAGMA wal_autocheckpoint = 0")
            yield Database(connection, path)
            return
        if mode == "ro":  # an older daemon may still be running on it, so only a copy is brought up to date
            with closing(sqlite3.connect("", isolation_level=None)) as copy:
                connection.backup(copy)
                migrate(copy, version)
                yield Database(copy, path)
            return
    with closing(Store(folder)) as store:
        yield store


def copy_state(folder: Path, target: Path) -> None:
    """As of one moment, while a daemon may be writing."""
    with _connected(folder, "ro") as connection:
        _format_of(connection, folder / FILE_NAME)
        _check_is_sound(connection, folder / FILE_NAME)
        try:
            _copy(connection, target)
        except sqlite3.OperationalError as error:
            raise InputError(f"cannot copy {folder / FILE_NAME} to {target.parent}: {error}") from None
