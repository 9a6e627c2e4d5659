"""The flags of every command that reads recordings. Each fills the ReadOptions field of its name.

Every default is None, so pass the repeatable ones on as `tuple(value_column or ())`.
"""

from typing import Annotated, Any

import typer


def _option(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel="Where a file is ambiguous")


TimeColumn = Annotated[str | None, _option("--time-column", "NAME", "The column of times.")]
ValueColumns = Annotated[
    list[str] | None, _option("--value-column", "NAME", "The column of values. Repeat it for several.")
]
DeviceColumn = Annotated[
    str | None, _option("--device-column", "NAME", "The column that names the device, or '' for none.")
]
CycleColumn = Annotated[
    str | None, _option("--cycle-column", "NAME", "The column of batch or job ids, or '' for none.")
]
Devices = Annotated[
    list[str] | None, _option("--device", "NAME", "Read only this device. Repeat it for several.")
]
Monitor = Annotated[str | None, _option("--monitor", "NAME", "Read only this monitor's rows.")]
DateOrder = Annotated[
    str | None, _option("--date-order", "ORDER", "day-first or month-first, for a date like 01/02/2026.")
]
Timezone = Annotated[
    str | None,
    _option("--timezone", "ZONE", "The zone of times without one, such as Europe/Berlin. UTC by default."),
]
TimeUnit = Annotated[
    str | None, _option("--time-unit", "UNIT", "s, ms, min, h or spreadsheet, for times that are numbers.")
]
DecimalMark = Annotated[
    str | None, _option("--decimal-mark", "MARK", "point or comma, for a number like 1,234.")
]
