import os
import pickle

import lz4.frame
import numpy as np
import pytest

from streamer import Model
from streamer.store.model_cache import ModelCache
from streamer.store.models import ModelRegistry, packed
from streamer.tracking.compiled_model import CompiledModel
from tests.support.models import MACHINE, PAPER, WASHER


class Shelf:
    def __init__(self, bench, document):
        self.store, self.model, self.compiled = bench.start({}).send(1).store, Model.from_dict(document), 0
        monitor = bench.pipeline.monitors["m"]
        self.state = monitor.trainer.states["d"]
        ModelRegistry(self.store, "m", monitor.log.meaning).add_model(
            self.state, packed(self.model), 0, "", 0
        )

    def compile(self):
        self.compiled += 1
        return CompiledModel(self.model.spec)

    def after_a_restart(self):
        return ModelCache(self.store).get(self.state.id, 1, self.compile)


@pytest.mark.parametrize("document", [PAPER, WASHER, MACHINE])
def test_a_model_is_compiled_once(bench, document):
    shelf = Shelf(bench, document)
    first, second = shelf.after_a_restart(), shelf.after_a_restart()
    assert shelf.compiled == 1
    assert second.digest(0) == first.digest(0)
    assert np.array_equal(second.cycle.edges.stay, first.cycle.edges.stay)


@pytest.mark.parametrize("change", ["other code", "cut short", "a flipped bit", "names a function"])
def test_a_compiled_form_that_cannot_be_trusted_is_made_again(bench, tmp_path, change):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    shelf = Shelf(bench, WASHER)
    shelf.after_a_restart()
    recipe, _, data = shelf.store.value("SELECT compiled FROM models").partition(b"\n")
    changed = {
        "other code": b"0" + recipe + b"\n" + data,
        "cut short": recipe + b"\n" + data[:-9],
        "a flipped bit": recipe + b"\n" + data[:-50] + bytes([data[-50] ^ 1]) + data[-49:],
        "names a function": recipe + b"\n" + lz4.frame.compress(pickle.dumps(Call())),
    }
    shelf.store.execute("UPDATE models SET compiled = ?", (changed[change],))
    assert shelf.after_a_restart().spec.states == shelf.after_a_restart().spec.states == shelf.model.states
    assert shelf.compiled == 2
    assert not (tmp_path / "made").exists()
