"""Learned models in the form that tracking runs, kept beside their files, which are slow to load.

The file alone counts. A compiled form that other code wrote, or that cannot be read, is made again from it.
"""

import io
import pickle
from collections.abc import Callable
from functools import cache
from typing import Any
from weakref import WeakValueDictionary

import lz4.frame
import numpy as np

from streamer.jit.arrays import PACKAGE, digest_of
from streamer.store.database import Database
from streamer.tracking.compiled_model import CompiledModel

_OWN = (
    "streamer.engine.",
    "streamer.verdicts.normal",
    "streamer.tracking.compiled_model",
    "streamer.tracking.kernel.",
)
_OF_NUMPY = ("dtype", "ndarray", "scalar", "_reconstruct")


class ModelCache:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._in_memory = WeakValueDictionary[tuple[int, int, float], CompiledModel]()  # for a reload

    def get(self, training: int, number: int, compile_: Callable[[], CompiledModel]) -> CompiledModel:
        """Inside a transaction. Only the last that a device asked for stays on the disk."""
        database, where = self._database, "WHERE training = ? AND number = ?"
        key = training, number, database.value(f"SELECT learned_at FROM models {where}", training, number)
        if model := self._in_memory.get(key):
            return model
        if not (model := _loaded(database.value(f"SELECT compiled FROM models {where}", training, number))):
            model = compile_()
            # zlib would take a third of a large fleet's start to undo.
            data = _recipe() + lz4.frame.compress(pickle.dumps(model, protocol=4), content_checksum=True)
            database.execute(
                "UPDATE models SET compiled = NULL WHERE training = ? AND compiled NOT NULL", key[:1]
            )
            database.execute(f"UPDATE models SET compiled = ? {where}", (data, training, number))
        self._in_memory[key] = model
        return model


@cache
def _recipe() -> bytes:
    sources = (
        digest_of(PACKAGE / folder) for folder in ("engine", "verdicts", "tracking", "tracking/kernel")
    )
    return f"{np.__version__} {' '.join(sources)}\n".encode()


def _loaded(data: bytes | None) -> CompiledModel | None:
    if not data or not data.startswith(_recipe()):
        return None
    try:
        model = _Unpickler(io.BytesIO(lz4.frame.decompress(data[len(_recipe()) :]))).load()
    except (RuntimeError, pickle.UnpicklingError):
        return None
    return model if isinstance(model, CompiledModel) else None


class _Unpickler(pickle.Unpickler):
    """It makes arrays and the classes of a model, and calls nothing else that a file may name."""

    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "numpy" and name in _OF_NUMPY:
            return super().find_class(module, name)
        found = super().find_class(module, name) if module.startswith(_OWN) else None
        if not (isinstance(found, type) and found.__module__ == module):
            raise pickle.UnpicklingError(f"{module}.{name} is no part of a model")
        return found
