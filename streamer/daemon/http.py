"""The HTTP routes: metrics, health and the page."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import web

from streamer.config import Http, split_address
from streamer.daemon import page
from streamer.daemon.fleet import Fleet
from streamer.daemon.metrics import CONTENT_TYPE, Metrics
from streamer.errors import InputError

MOST_SCRAPES_AT_ONCE = 8
MOST_CONNECTIONS = 256
SLOW_CLIENT_SECONDS = 10


class Routes:
    def __init__(self, fleet: Fleet, metrics: Metrics, why_not_ready: Callable[[], str | None]) -> None:
        self._fleet, self._metrics, self._why_not_ready = fleet, metrics, why_not_ready
        self._scrapes = asyncio.Semaphore(MOST_SCRAPES_AT_ONCE)

    def application(self) -> web.Application:
        application = web.Application()
        routes = {
            "/": self.page,
            "/metrics": self.metrics,
            "/-/healthy": self.healthy,
            "/-/ready": self.ready,
        }
        application.add_routes(
            web.get(path, handler, allow_head=path != "/metrics") for path, handler in routes.items()
        )
        return application

    async def healthy(self, _: web.Request) -> web.Response:
        return web.Response(text="healthy\n")

    async def ready(self, _: web.Request) -> web.Response:
        cause = self._why_not_ready()
        return web.Response(
            status=503 if cause else 200, text=f"not ready: {cause}\n" if cause else "ready\n"
        )

    async def page(self, _: web.Request) -> web.Response:
        return web.Response(text=page.render(self._fleet), content_type="text/html")

    async def metrics(self, request: web.Request) -> web.StreamResponse:
        if self._scrapes.locked():
            raise web.HTTPServiceUnavailable(text=f"{MOST_SCRAPES_AT_ONCE} scrapes are under way\n")
        response = web.StreamResponse(headers={"Content-Type": CONTENT_TYPE})
        async with self._scrapes:
            try:
                await response.prepare(request)
                async for text in self._metrics.scrape():
                    await asyncio.wait_for(response.write(text), SLOW_CLIENT_SECONDS)
            except (TimeoutError, ConnectionError):
                if request.transport:
                    request.transport.abort()
        return response


@asynccontextmanager
async def serving(http: Http, routes: Routes) -> AsyncIterator[None]:
    runner = web.AppRunner(routes.application(), access_log=None, shutdown_timeout=1, keepalive_timeout=75)
    await runner.setup()
    server = runner.server
    assert server

    def accept() -> web.RequestHandler:
        # Clients that never finish a request must not use up the files that the broker and store need.
        for oldest in server.connections[:-MOST_CONNECTIONS]:
            oldest.force_close()
        return server()

    try:
        listener = await asyncio.get_running_loop().create_server(accept, *split_address(http.listen))
    except OSError as error:
        raise InputError(f"http.listen: cannot listen on {http.listen}: {error.strerror}") from None
    try:
        yield
    finally:
        listener.close()
        await runner.cleanup()
