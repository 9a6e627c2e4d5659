"""What a printer without a plug is assumed to draw. docs/reference/printers.md gives the sources."""

from typing import Literal, NamedTuple

ClassName = Literal["inkjet", "laser", "colour-laser", "heavy-laser"]


class PowerFigures(NamedTuple):
    idle_watts: float
    sleep_watts: float
    wake_joules: float
    printing_watts: float


CLASSES: dict[str, PowerFigures] = {
    "inkjet": PowerFigures(7.6, 3.3, 260.0, 26.0),
    "laser": PowerFigures(34.0, 0.8, 8100.0, 290.0),
    "colour-laser": PowerFigures(28.0, 7.5, 13_000.0, 550.0),
    "heavy-laser": PowerFigures(64.0, 12.6, 13_000.0, 290.0),
}
DEFAULT_CLASS = "laser"
ASSUMED_TIMEOUT = 1800.0  # of a printer that does not show when it sleeps


def class_figures(printer_class: str | None, given: object) -> PowerFigures:
    """The class's, but for those that `given` has under the same names."""
    own = {name: getattr(given, name) for name in PowerFigures._fields if getattr(given, name) is not None}
    return CLASSES[printer_class or DEFAULT_CLASS]._replace(**own)
