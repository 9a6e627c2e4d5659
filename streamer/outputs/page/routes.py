"""The page's files, and its JSON routes."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic_core import from_json, to_json

from streamer.common.documents import Schema, Section, validated
from streamer.config import Config
from streamer.errors import InputError, StoreError
from streamer.inputs.seam import Standing
from streamer.outputs.page.answers import answer
from streamer.outputs.page.cycle import CycleQuery, describe_cycle
from streamer.outputs.page.cycles import CyclesQuery, list_cycles, list_names, sum_cycles
from streamer.outputs.page.device import describe_device
from streamer.outputs.page.listing import ListQuery, list_devices
from streamer.outputs.page.production import ProductionQuery, describe_production, production_csv
from streamer.outputs.page.tables import tables_module
from streamer.outputs.page.trouble import troubles
from streamer.outputs.page.window import DeviceQuery
from streamer.outputs.printers.membership import has_printers
from streamer.outputs.printers.ranking import ranking
from streamer.outputs.printers.records import ranking_csv, ranking_json
from streamer.outputs.running import Running
from streamer.outputs.web.writing import WriteAccess
from streamer.store.records import CycleFilter
from streamer.tracking.events import Json

CSV_PATIENCE = 30.0  # seconds; a file cannot fill itself in later, as the tab does
STATIC = Path(__file__).with_name("static")
CONTENT_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
NOT_CACHED = {"Cache-Control": "no-store"}
STARTING = "streamer is starting. After an install this takes about half a minute, once"
MAX_WAITING = 32
MAX_REST = 1.0
MAX_COMMAND_BYTES = 16_384


class Page:
    def __init__(
        self,
        daemon: Running,
        why_not_ready: Callable[[], str | None],
        sources: Mapping[str, Standing],
        config: Config,
    ) -> None:
        self._daemon, self._why_not_ready, self._sources = daemon, why_not_ready, sources
        self._access = WriteAccess(config.http, daemon.store.path.parent)
        self._turn, self._waiting, self._rested_at = asyncio.Lock(), 0, 0.0

    def routes(self) -> list[web.RouteDef]:
        files = (file for file in STATIC.rglob("*") if file.suffix in CONTENT_TYPES.keys() - {".html"})
        return [
            web.get("/", _file_handler(STATIC / "index.html")),
            web.get("/tables.js", _tables),
            web.get("/api/v1/devices", self._reader(ListQuery, list_devices)),
            web.get("/api/v1/device", self._reader(DeviceQuery, describe_device)),
            web.get("/api/v1/cycles", self._reader(CyclesQuery, list_cycles)),
            web.get("/api/v1/cycle", self._reader(CycleQuery, describe_cycle, "no such cycle")),
            web.get("/api/v1/totals", self._reader(CycleFilter, sum_cycles)),
            web.get("/api/v1/names", self._reader(CycleFilter, list_names)),
            web.get("/api/v1/production", self._reader(ProductionQuery, describe_production)),
            web.get("/api/v1/production.csv", self._production_csv),
            web.get("/api/v1/printers", self._reader(Section, _rank_printers)),
            web.get("/api/v1/printers.csv", self._printers_csv),
            web.post("/api/v1/commands", self._command),
            *(web.get(f"/{file.relative_to(STATIC.parent)}", _file_handler(file)) for file in files),
        ]

    def _reader(
        self,
        schema: type[Schema],
        read: Callable[[Running, Schema], Awaitable[Json | None]],
        missing: str = "no such device",
    ) -> Handler:
        async def work(request: web.Request) -> web.Response:
            body = await read(self._daemon, validated(schema, dict(request.query)))
            return _json({"error": missing}, 404) if body is None else _json(await self._standing() | body)

        async def handle(request: web.Request) -> web.Response:
            return await self._in_turn(lambda: work(request))

        return handle

    async def _standing(self) -> Json:
        """What every view shows."""
        return {
            "not_ready": self._why_not_ready(),
            "backlog_seconds": max(source.backlog_seconds() for source in self._sources.values()),
            "trouble": await troubles(self._daemon, self._sources),
            "has_printers": any(map(has_printers, self._daemon.monitors.values())),
        }

    async def _printers_csv(self, _: web.Request) -> web.Response:
        return await self._in_turn(self._ranking_as_csv)

    async def _ranking_as_csv(self) -> web.Response:
        return _csv(ranking_csv(await asyncio.to_thread(ranking, self._daemon, CSV_PATIENCE)), "printers")

    async def _production_csv(self, request: web.Request) -> web.Response:
        async def work() -> web.Response:
            found = await describe_production(self._daemon, validated(ProductionQuery, dict(request.query)))
            return (
                _csv(production_csv(found), "production")
                if found
                else _json({"error": "no such device"}, 404)
            )

        return await self._in_turn(work)

    async def _command(self, request: web.Request) -> web.Response:
        if refusal := self._access.refusal(request.headers):
            return _json(refusal._asdict(), 403)
        if request.content_type != "application/json":
            return _json({"error": "send application/json"}, 415)
        content = await request.clone(client_max_size=MAX_COMMAND_BYTES).read()
        try:
            document = from_json(content)
        except ValueError as error:
            return _json({"error": f"not JSON: {error}"}, 400)

        async def work() -> web.Response:
            is_queued = await answer(self._daemon, document)
            return _json({"queued": True}, 202) if is_queued else _json({"error": "no such device"}, 404)

        return await self._in_turn(work)

    async def _in_turn(self, work: Callable[[], Awaitable[web.Response]]) -> web.Response:
        """Each answer is followed by as long a rest, so that no crowd of viewers takes over the daemon."""
        if not self._daemon.monitors:
            return _json({"error": STARTING, "is_starting": True}, 503)
        if self._waiting >= MAX_WAITING:
            return _json({"error": f"{MAX_WAITING} requests are waiting"}, 503)
        self._waiting += 1
        try:
            async with self._turn:
                await asyncio.sleep(self._rested_at - time.monotonic())
                began = time.monotonic()
                self._daemon.store.commit()
                response = await work()
                self._rested_at = time.monotonic() + min(time.monotonic() - began, MAX_REST)
                return response
        except (InputError, StoreError) as error:
            return _json({"error": str(error)}, 400 if isinstance(error, InputError) else 503)
        finally:
            self._waiting -= 1


async def _rank_printers(daemon: Running, _: Section) -> Json:
    return ranking_json(await asyncio.to_thread(ranking, daemon))


def _json(body: Json, status: int = 200) -> web.Response:
    return web.Response(
        body=to_json(body, inf_nan_mode="null"),
        status=status,
        content_type="application/json",
        headers=NOT_CACHED,
    )


def _csv(text: str, name: str) -> web.Response:
    return web.Response(
        body=text.encode("utf-8-sig"),  # without the byte order mark, Excel reads the system's code page
        content_type="text/csv",
        charset="utf-8",
        headers={"Content-Disposition": f'attachment; filename="{name}.csv"', **NOT_CACHED},
    )


async def _tables(_: web.Request) -> web.Response:
    return web.Response(text=tables_module(), content_type=CONTENT_TYPES[".js"], headers=NOT_CACHED)


def _file_handler(path: Path) -> Handler:
    headers = {"Content-Type": f"{CONTENT_TYPES[path.suffix]}; charset=utf-8", "Cache-Control": "no-cache"}

    async def handle(_: web.Request) -> web.FileResponse:
        return web.FileResponse(path, headers=headers)

    return handle
