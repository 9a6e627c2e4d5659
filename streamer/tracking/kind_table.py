"""Every kind of device that can be learned, with the words that each output uses for it.

Each is the `KIND` of a file in `learning/kinds`. To import those takes over a second and 100 MB, which
neither the daemon nor `--help` should pay, so that one statement is read as text. It must hold only literals.
"""

import ast
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parents[1] / "learning" / "kinds"
DECLARATION = re.compile(r"^KIND = (Kind\(.*?\))$", re.MULTILINE | re.DOTALL)


class Kind(NamedTuple):
    name: str  # as in the config and the model file
    habit: str  # what people pick it by, after "it"
    examples: str
    alerts: str  # what follows from it
    sign: str  # what its readings show, for which a device is taken for it
    listed_at: int = 100  # among the choices, the commonest first
    has_runs: bool = True
    has_course: bool = False  # its runs are alike, so their shape and length are judged too
    starts_by_itself: bool = False  # so its runs are no jobs, and its rests are judged too
    makes_scrap: bool = False  # a rare cycle in its history is more likely a fault than another programme
    may_be_pieces: bool = False  # its first runs may yet prove to be the parts of one programme
    may_be_chance: bool = False  # its first runs may only have happened to be alike
    may_be_a_printer: bool = False

    @property
    def choice(self) -> str:
        return f"{self.habit}, like {self.examples}"

    @property
    def description(self) -> str:
        return f"It {self.choice}. {self.alerts}"


def _declared() -> Iterator[Kind]:
    for file in sorted(FOLDER.glob("[a-z]*.py")):
        if found := DECLARATION.search(file.read_text("utf-8")):
            call = ast.parse(found[1], file, "eval").body
            assert isinstance(call, ast.Call)
            named = {str(own.arg): ast.literal_eval(own.value) for own in call.keywords}
            yield Kind(*map(ast.literal_eval, call.args), **named)


KIND_TABLE = tuple(sorted(_declared(), key=lambda kind: kind.listed_at))
KIND_BY_NAME = {kind.name: kind for kind in KIND_TABLE}
KIND_NAMES = tuple(KIND_BY_NAME)
KIND_CHOICES = "; ".join(f"{kind.name} {kind.choice}" for kind in KIND_TABLE)


def kind_named(name: str | None) -> Kind:
    """A written model may name any kind or none, and then nothing is known of it."""
    return KIND_BY_NAME.get(name or "") or Kind(name or "", "", "", "", "")
