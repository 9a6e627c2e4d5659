"""The entry point of the app for Home Assistant OS: it writes a config from its options, and runs that."""

import asyncio
import json
import os
import sys
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import aiohttp
import typer
from pydantic import Field

from streamer.cli.init.home_assistant import NONE_FOUND, table
from streamer.common.documents import Section, read_document, validated, write_document
from streamer.common.wording import plain_letters
from streamer.config.home_assistant import HomeAssistant
from streamer.errors import InputError
from streamer.inputs.home_assistant.connection import LinkError, Server, WrongTokenError
from streamer.inputs.home_assistant.entities import PowerSensor, power_sensors
from streamer.inputs.home_assistant.source import RETRY_SECONDS

TOKEN = "SUPERVISOR_TOKEN"
PHONE_PREFIX = "mobile_app_"


class Options(Section):
    """As in deploy/home-assistant/config.yaml."""

    devices: list[str] = Field(default_factory=list)
    leave_out: list[str] = Field(default_factory=list)
    phones: list[str] = Field(default_factory=list)
    price_per_kwh: float | None = None


def main(
    data: Path = Path("/data"),
    supervisor: str = "http://supervisor",
    ingress: str = "172.30.32.2",
    listen: str = "0.0.0.0:8099",
) -> None:
    """The defaults are what the Supervisor gives every app."""
    try:
        options = validated(Options, read_document(data / "options.json"))
        config, secrets = asyncio.run(_configure(options, supervisor, data))
    except InputError as error:
        sys.exit(str(error))
    write_document(
        path := data / "streamer.json", config | {"http": {"listen": listen, "login_proxy": ingress}}
    )
    sys.stdout.flush()
    os.execve(sys.executable, [sys.executable, "-m", "streamer", "run", str(path)], os.environ | secrets)


async def _configure(options: Options, supervisor: str, data: Path) -> tuple[dict[str, Any], dict[str, str]]:
    """Secrets go by the environment, and so into no backup."""
    section = {"url": f"{supervisor}/core/websocket", "token_env": TOKEN}
    sensors, services = await _ask_home_assistant(Server(validated(HomeAssistant, section)))
    if not sensors:
        raise InputError(NONE_FOUND)
    print(f"Home Assistant has these power sensors:\n{table(sensors)}")
    print(f"It can notify: {', '.join(services) or 'no phone'}")
    ids = lasting_ids(sensors, data / "devices.json")
    names = {ids[own.entity_id]: {"name": own.name} for own in chosen_sensors(options, sensors, ids)}
    monitor = {"name": "home", "source": "home_assistant", "devices": list(names), "overrides": names}
    secrets, channels = {}, []
    for number, service in enumerate(chosen_phones(options, services)):
        secrets[variable := f"STREAMER_PHONE_{number}"] = _apprise_url(supervisor, service)
        channels.append({"name": service, "url_env": variable})
    config = {"home_assistant": section, "monitors": [monitor], "notify": channels}
    if broker := await _broker(supervisor):
        url = f"{'mqtts' if broker.get('ssl') else 'mqtt'}://{broker['host']}:{broker['port']}"
        login = (
            {"username": broker["username"], "password_env": "STREAMER_MQTT"}
            if broker.get("username")
            else {}
        )
        config["mqtt"] = {"url": url, "home_assistant": True, **login}
        secrets["STREAMER_MQTT"] = broker.get("password", "")
    return config | {"price_per_kwh": options.price_per_kwh}, secrets


async def _ask_home_assistant(server: Server) -> tuple[list[PowerSensor], list[str]]:
    """Its power sensors, and its actions that notify. An app may start before Home Assistant has."""
    said = ""
    while True:
        try:
            async with server.connected() as connection:
                sensors, actions = await power_sensors(connection), await connection.ask("get_services")
                return sensors, sorted(actions.get("notify", {}).keys() - {"send_message"})
        except WrongTokenError:
            raise InputError("The Supervisor refused this app's token.") from None
        except LinkError as error:
            if said != (said := f"Waiting: {error}."):
                print(said, flush=True)
        await asyncio.sleep(RETRY_SECONDS)


async def _broker(supervisor: str) -> dict[str, Any] | None:
    headers = {"Authorization": f"Bearer {os.environ[TOKEN]}"}
    try:
        async with aiohttp.request("GET", f"{supervisor}/services/mqtt", headers=headers) as response:
            if response.status == 400:  # no app provides one
                return None
            response.raise_for_status()
            return (await response.json())["data"]
    except (aiohttp.ClientError, TimeoutError) as error:
        cause = getattr(error, "status", type(error).__name__)
        raise InputError(f"The Supervisor did not say whether there is a broker: {cause}") from None


def _apprise_url(supervisor: str, service: str) -> str:
    """In the path, Apprise would know only a long-lived token."""
    parts, token = urlsplit(supervisor), quote(os.environ[TOKEN], safe="")
    return f"hassio://{parts.hostname}:{parts.port or 80}/?token={token}&to=notify.{service}&prefix=/core"


def lasting_ids(sensors: list[PowerSensor], path: Path) -> dict[str, str]:
    """For each entity's id the one that it had first, so that a renamed sensor keeps its runs and model."""
    first: dict[str, str] = json.loads(path.read_text())["first_ids"] if path.exists() else {}
    ids = {own.entity_id: own.entity_id for own in sensors}
    for sensor in sensors:
        if sensor.registry_id:
            earlier = first.get(sensor.registry_id, sensor.entity_id)
            is_taken = earlier in ids or earlier in ids.values()
            first[sensor.registry_id] = ids[sensor.entity_id] = sensor.entity_id if is_taken else earlier
    write_document(path, {"format": 1, "first_ids": first})
    return ids


def chosen_sensors(options: Options, sensors: list[PowerSensor], ids: dict[str, str]) -> list[PowerSensor]:
    """A name that fits nothing is only reported, so that one discarded plug does not stop the others."""

    def named(option: str, texts: list[str]) -> set[str]:
        found = set[str]()
        for text in texts:
            fitting = {own.entity_id for own in sensors if plain_letters(text) in _names(own, ids)}
            if not fitting:
                print(f"{option}: no power sensor is called {text!r}.")
            found |= fitting
        return found

    wanted = named("Devices", options.devices) if options.devices else set(ids)
    if not (wanted := wanted - named("Leave out", options.leave_out)):
        raise InputError("The options leave no device to watch. Take its name from the list above.")
    return [own for own in sensors if own.entity_id in wanted]


def _names(sensor: PowerSensor, ids: dict[str, str]) -> set[str]:
    shown = str(sensor.state.attributes.get("friendly_name", sensor.name))
    return {*map(plain_letters, (sensor.name, shown, sensor.entity_id, ids[sensor.entity_id]))}


def chosen_phones(options: Options, services: list[str]) -> list[str]:
    spellings = {
        plain_letters(name): own
        for own in services
        for name in (own.removeprefix(PHONE_PREFIX), own, f"notify.{own}")
    }
    if unknown := [text for text in options.phones if plain_letters(text) not in spellings]:
        known = ", ".join(services) or "none"
        raise InputError(f"Phones: Home Assistant cannot notify {unknown[0]!r}. It has: {known}.")
    return sorted({spellings[plain_letters(text)] for text in options.phones})


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)  # which could show the secrets
    app.command()(main)
    app()
