"""A hidden Markov model, checked and ready to run."""

import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamer.common.documents import read_document, validated, write_document
from streamer.engine.emissions import Emissions, emissions_of
from streamer.engine.expansion import ModelExpansion
from streamer.engine.filter import Filter, Stepper
from streamer.engine.forward import edges_of
from streamer.engine.phases import Phases
from streamer.engine.schema import ModelFile
from streamer.engine.spec import ModelSpec, Transitions
from streamer.engine.verdict import normal_of
from streamer.engine.viterbi import best_path
from streamer.engine.weights import as_weights
from streamer.errors import ImpossibleObservationError, InputError, ModelError
from streamer.jit.arrays import Floats
from streamer.jit.references import Pinned


class Model:
    """Made by `load`, `from_dict`, `join` or `fit`. Names with an underscore are streamer's own."""

    states: tuple[str, ...]
    """The emitting states."""
    start: Floats
    """P(first state = j)."""
    transitions: Floats
    """P(next state = j | state now = i). A row and its exit sum to 1."""
    exit: Floats | None
    """P(the sequence ends | state now = i), if the model has a non-emitting end."""
    report: Any = None
    """How the learning went, on a model that `fit` returned. It is not saved."""
    spec: ModelSpec
    """The form that the rest of streamer reads. It is streamer's own, and may change."""

    def __init__(self, file: ModelFile) -> None:
        expansion = ModelExpansion(file)
        self.states = expansion.states
        self.start = expansion.start()
        self.transitions, self.exit = expansion.transitions_and_exit()
        self._file = file
        emissions = emissions_of(expansion)
        self.spec = ModelSpec(
            states=self.states,
            start=self.start,
            transitions=Transitions.of(self.transitions),
            exit=self.exit,
            edges=edges_of(self.transitions),
            emissions=emissions,
            phases=Phases(expansion),
            values=tuple(file.values),
            units=tuple(file.units.get(name, "") for name in file.values),
            period=float(file.period or 0),
            reports=file.reports,
            alerts=file.alerts,
            has_fault_states=file.setbacks is not None,
            abandon_after=float((file.setbacks and file.setbacks.abandon_after) or math.inf),
            widen=float(file.remaining.widen if file.remaining else 0),
            follow=float(file.remaining.follow if file.remaining else 0),
            normal=normal_of(file.verdict, expansion, emissions.dimension) if file.verdict else None,
            kind=file.kind,
            kind_reason=file.kind_reason,
            pause=float(file.pause or 0),
            recipe=file.recipe,
            other_recipes=tuple(_of_recipe(file, name, emissions).spec for name in file.other_recipes),
        )
        self._start = as_weights(self.start)
        for array in (self.start, self.transitions, self.exit):
            if array is not None:
                array.flags.writeable = False  # a change would not reach the compiled form
        if absent := [name for name in file.units if name not in file.values]:
            raise ModelError(f"units: {absent[0]!r} is not among the values")
        if file.values and len(file.values) != self.spec.dimension:
            raise ModelError(f"values: names {len(file.values)}, but emissions have {self.spec.dimension}")

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> "Model":
        """The model that a file with this content holds. Raises ModelError, with the place and the cause."""
        return cls(validated(ModelFile, document, ModelError))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Model":
        """Read a JSON or YAML file."""
        try:
            document = read_document(Path(path))
        except InputError as error:
            raise ModelError(str(error)) from None
        try:
            return cls.from_dict(document)
        except ModelError as error:
            raise ModelError(f"{path}: {error}") from None

    @classmethod
    def join(cls, *models: "Model") -> "Model":
        """Link models end to start: where one would exit, the next begins."""
        from streamer.engine.join import join_documents

        return cls.from_dict(join_documents([model._bare() for model in models]))

    def _by_recipe(self) -> dict[str, "Model"]:
        """A model for each, the first too. Empty for one that is for any."""
        if not (file := self._file).recipe:
            return {}
        first = Model(file.model_copy(update={"other_recipes": {}}))
        return {file.recipe: first} | {
            name: _of_recipe(file, name, self.spec.emissions) for name in file.other_recipes
        }

    @classmethod
    def _of_recipes(cls, models: Mapping[str, "Model"]) -> "Model":
        """The first also serves a device that names no recipe."""
        (recipe, first), *others = models.items()
        files = {name: own._file.model_copy(update={"recipe": name}) for name, own in others}
        return cls(first._file.model_copy(update={"recipe": recipe, "other_recipes": files}))

    def to_dict(self) -> dict[str, Any]:
        return self._file.model_dump(by_alias=True, exclude_unset=True)

    def save(self, path: str | PathLike[str]) -> None:
        """Write YAML if the name ends in .yaml or .yml, and otherwise JSON."""
        write_document(Path(path), self.to_dict())

    def encode(self, observations: Iterable[Any]) -> NDArray[Any]:
        """Observations as the array that `Filter.run` takes. None is a missing one."""
        return self.spec.emissions.encode(observations)

    def score(self, observations: Iterable[Any]) -> float:
        """The log-likelihood of a whole sequence, exit included where there is one; -inf if impossible."""
        encoded = self.encode(observations)
        try:
            return self._score(encoded)
        except ImpossibleObservationError:
            return -math.inf

    def decode(self, observations: Iterable[Any]) -> tuple[list[str], float]:
        """The most probable states of a whole sequence, and P(that path | observations)."""
        encoded = self.encode(observations)
        log_likelihood = self._score(encoded)
        if log_likelihood == -math.inf:
            raise ImpossibleObservationError("the sequence ends where the model cannot exit")
        chunks = self.spec.emissions.likelihoods(encoded)
        path, log_joint = best_path(self.start, self.transitions, self._ending(), chunks, len(encoded))
        return [self.states[state] for state in path], math.exp(min(0.0, log_joint - log_likelihood))

    @cached_property
    def _stepper(self) -> Pinned[Stepper]:
        return Stepper.of(self.spec, self._start)

    def _score(self, encoded: NDArray[Any]) -> float:
        if not len(encoded):
            raise InputError("the sequence has no observations")
        whole = Filter(self)
        whole.run(encoded)
        return whole._log_ending(self._ending())

    def _ending(self) -> Floats:
        return np.ones(len(self.states)) if self.exit is None else self.exit

    def _bare(self) -> dict[str, Any]:
        """The plain form, with every table dense and every run expanded."""
        emissions = self.spec.emissions.document()
        arrays = {"start": self.start, "transitions": self.transitions, "exit": self.exit}
        lists = {key: array.tolist() for key, array in arrays.items() if array is not None}
        return {"format": self._file.format, "states": list(self.states), **lists, "emissions": emissions}

    def __repr__(self) -> str:
        return f"<Model: {len(self.states)} states, {self._file.emissions.type}>"


def _of_recipe(file: ModelFile, name: str, emissions: Emissions) -> Model:
    """A device's readings are decoded before its recipe is known, so all must take the same."""
    own, place = file.other_recipes[name], f"other_recipes.{name}"
    if file.recipe in (None, name) or own.recipe not in (None, name) or own.other_recipes:
        raise ModelError(f"{place}: needs `recipe` to name the first, and each recipe must stand once")
    try:
        model = Model(own.model_copy(update={"recipe": name}))
    except ModelError as error:
        raise ModelError(f"{place}: {error}") from None
    if model.spec.symbols or (own.values, model.spec.dimension) != (file.values, emissions.dimension):
        raise ModelError(f"{place}: must take the same values as the first recipe, and they must be numbers")
    return model
