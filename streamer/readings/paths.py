"""Paths into JSON: `ENERGY.Power`, `Power[1]`, `params["switch.0"].apower`."""

import json
import re
from typing import Any

ABSENT = object()

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_SEGMENT = re.compile(
    rf"""\[(?P<index>-?\d{{1,9}})\] | \[(?P<double>{_QUOTED})\] | \['(?P<single>[^']*)'\]
    | (?:^|\.)(?P<quoted>{_QUOTED}) | (?:^|\.)(?P<bare>[^.\[\]"]+)""",
    re.VERBOSE | re.ASCII,
)


class JsonPath:
    def __init__(self, text: str) -> None:
        self.text = text
        rest = re.sub(r"^\$(?=[.\[])", "", text)
        segments = list(_SEGMENT.finditer(rest))
        if not segments or "".join(segment[0] for segment in segments) != rest:
            raise ValueError(f'{text!r} is not a path; write ENERGY.Power, Power[0] or ["a.key"]')
        self._keys = [_key(segment) for segment in segments]

    def find(self, document: Any) -> Any:
        """The value at the path, or ABSENT."""
        for name, index in self._keys:
            if type(document) is dict:
                document = document.get(name, ABSENT)
            elif type(document) is list and index is not None and -len(document) <= index < len(document):
                document = document[index]
            else:
                return ABSENT
        return document


def _key(segment: re.Match[str]) -> tuple[str, int | None]:
    """The segment as the key of an object, and as the index of a list."""
    kind = segment.lastgroup or ""
    name = json.loads(segment[kind]) if kind in ("double", "quoted") else segment[kind]
    return name, int(name) if kind in ("index", "bare") and re.fullmatch(r"-?[0-9]{1,9}", name) else None


def paths_in(document: Any, limit: int = 20) -> list[str]:
    """Some of the paths that the document has, the shallowest first."""
    found: list[str] = []
    queue = [("", document)]
    for path, value in queue:
        if isinstance(value, dict):
            for key in list(value)[:limit]:
                plain = re.fullmatch(r'[^.\[\]"$]+', key)
                step = f"{'.' if path else ''}{key[:60]}" if plain else f"[{json.dumps(key[:60])}]"
                queue.append((path + step, value[key]))
        elif isinstance(value, list):
            queue += [(f"{path}[{index}]", item) for index, item in enumerate(value[:3])]
        elif path:
            found.append(path)
        if len(found) == limit or len(queue) > limit**2:
            break
    return found
