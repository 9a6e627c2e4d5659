"""A machine's run: every sensor, the band that its reasons speak of, the runs like it, and its mark."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from streamer.learning.pipeline import learn
from streamer.outputs.page.curves import quantiles
from streamer.store.records import CycleFilter, names_used
from streamer.tracking.commands import Retire
from tests.daemon.test_home_assistant import summary
from tests.outputs.notifications.test_what_is_sent import Phone
from tests.outputs.page.asking import CYCLE, STALLS, ask, request, token
from tests.outputs.page.test_answering import press, unlocked  # noqa: F401
from tests.outputs.page.test_views import DEVICE, written_on_charts
from tests.support.machines import Machine, as_recording
from tests.verdicts.test_in_the_daemon import metric, play

LEAKS = (27, 30, 33)  # the cycles in which the last sensor reads high in the second half


def new_machine():
    return Machine(1, sensors=5, rate=50, seconds=0.8)


def cycles_of(machine, count, leaks=()):
    """It runs cold and warm by turns, so that the latest cycles are not the nearest."""
    tables = [machine.cycle()[0] for _ in range(count)]
    for number, table in enumerate(tables, 1):
        table["lag_4"] += machine.units[4] * (number % 3 == 0)
        table.loc[len(table) // 2 :, "lag_4"] += 0.4 * machine.units[4] * (number in leaks)
    return tables


@pytest.fixture(scope="module")
def model():
    machine = new_machine()
    recording, units = as_recording(machine.recording(cycles_of(machine, 45))), ("", "kN", "", "", "°C")
    return learn(replace(recording, units=tuple(map(str.lower, units)), written_units=units)).model.to_dict()


def started(bench, machine, model):
    source = {"value": machine.names, "time": "time", "cycle": "cycle", "units": {"drive_1": "Nm"}}
    return bench.start(source | {"model": model})


@pytest.fixture
def line(bench, model):
    machine = new_machine()
    return play(started(bench, machine, model), machine, cycles_of(machine, 35, LEAKS))


def start_of(bench, number):
    return next(own["started_at"] for own in bench.records() if own["cycle"] == number)


def run(bench, number, **query):
    return ask(bench, "cycle", monitor="m", device="d", at=start_of(bench, number), **query)


def mark(bench, cycle, word, device="d"):
    body = {"monitor": "m", "device": device, "verb": "mark", "cycle": cycle, "word": word}
    status, _ = request(bench, "POST", "commands", json=body, headers={"X-Streamer-Token": token(bench)})
    bench.wait(1)
    return status


def test_the_band_agrees_with_the_reason_and_the_nearest_runs_have_the_same_fault(line):
    found = run(line, 30)
    reason, sensor = found["departures"][0], found["readings"][4]
    assert (len(found["readings"]), reason["value"], sensor["departures"][0]) == (5, "lag_4", 0)
    assert [own["unit"] for own in found["readings"]] == [None, "Nm", None, None, "°C"]
    now, usually = map(float, re.search(r": ([\d.]+), usually ([\d.]+)", reason["why"]).groups())
    band = {name: np.array(column, float) for name, column in sensor["healthy"].items()}
    seconds = band["time_seconds"] - found["origin_seconds"]
    within = (reason["start_seconds"] <= seconds) & (seconds <= reason["end_seconds"])
    assert band["median"][within].mean() == pytest.approx(usually, abs=(now - usually) / 4)
    assert np.nanmean(band["difference"][within]) == pytest.approx(now - usually, rel=0.3)
    assert {own["cycle"] for own in found["similar"][:2]} == {27, 33}

    part = run(line, 30, from_seconds=0.5, to_seconds=0.6, beside=f"{start_of(line, 30)},{start_of(line, 3)}")
    assert part["end_seconds"] - part["start_seconds"] == pytest.approx(0.1, abs=1e-5)
    itself, healthy = np.array(part["readings"][4]["beside"])
    assert set(itself) <= set(part["readings"][4]["values"]) < set(sensor["values"])
    assert (itself - healthy).mean() == pytest.approx(0.4 * new_machine().units[4], rel=0.3)
    assert run(line, 30, from_seconds=50, to_seconds=60)["end_seconds"] == found["end_seconds"]


def test_the_quantiles_are_numpys():
    curves = np.random.default_rng(0).normal(size=(8, 20, 2))
    curves[:4, 5:], curves[4:6, 15:] = np.nan, np.nan
    levels = quantiles(list(curves))
    assert levels[:, :15] == pytest.approx(np.nanquantile(curves[:, :15], [0.1, 0.5, 0.9], axis=0))
    assert np.isnan(levels[:, 15:]).all()


def test_a_run_is_marked_while_it_runs_and_after_its_device_has_left(bench):
    bench.start(STALLS).send(*CYCLE, 2000, 2000)
    assert [mark(bench, 2, "jam"), mark(bench, 3, "jam"), mark(bench, 1, "jam", "other")] == [202, 400, 404]
    assert ask(bench, "cycle", monitor="m", device="d", at="2030-01-01")["marked"] == "jam"
    assert mark(bench.send(200, 0, 0).tell(Retire("d")), 1, "leak") == 202
    assert ask(bench, "names", monitor="m")["marked"] == ["jam", "leak"]


@pytest.mark.slow
def test_a_name_is_given_offered_filtered_by_and_taken_back(line, unlocked):  # noqa: F811
    page, name = unlocked(f"{DEVICE}&run={start_of(line, 27)}"), "<b>leak</b>"
    page.get_by_label("Name its fault").fill(name)
    press(line, page.locator("#mark"), "Save")
    expect(page.locator("#run-title h2")).to_have_text(f"Run 27: finished, marked {name}")
    page.get_by_role("link", name="Run 30").click()
    expect(page.locator("#run-title h2")).to_contain_text("Run 30")
    press(line, page.locator("#mark"), name)
    press(line, page.locator("#mark"), "Take the mark back")
    expect(page.locator("#run-title h2")).to_have_text("Run 30: finished, abnormal")
    press(line, page.locator("#mark"), "Good")
    expect(page.locator("#run .alarm, #run .alert").filter(has_not_text="finished")).to_have_count(0)
    page.locator("#parts").get_by_text("Runs").click()
    page.get_by_label("Marked").select_option(name)
    expect(page.locator("tr.troubled")).to_have_text([re.compile(f"marked {name}")])
    page.get_by_label("Marked").select_option("good")
    expect(page.locator("tbody tr:not(.troubled)")).to_have_text([re.compile("marked good")])


@pytest.mark.slow
def test_the_blamed_sensor_is_first_and_runs_are_zoomed_and_laid_over_each_other(line, visit):
    page = visit(f"{DEVICE}&view=runs&outcome=abnormal")
    page.set_viewport_size({"width": 360, "height": 700})
    for row in range(2):
        (button := page.get_by_role("button", name="Compare").nth(row)).click()
        expect(button).to_have_attribute("aria-pressed", "true")
    page.get_by_role("link", name="Lay 2 runs over each other").click()
    titles = page.locator("#run-charts h2")
    expect(titles.first).to_have_text("lag_4 (°C)")
    expect(titles.nth(1)).to_have_text("lag_4, less the usual (°C)")
    expect(titles.filter(has_not_text="less the usual")).to_have_count(5)
    expect(page.locator("#run-charts .chart > .legend").first).to_contain_text(re.compile("usually.*run 30"))
    assert {"0 s", "0.5 s"} <= {text for text, *_ in written_on_charts(page)}
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_role("button", name="Zoom in").click()
    expect(page.get_by_role("button", name="Whole run")).to_be_enabled()
    assert "0 s" not in {text for text, *_ in written_on_charts(page)}


@pytest.mark.slow
def test_drift_reaches_every_output_and_the_page_settles_it(bench, model, unlocked):  # noqa: F811
    machine = new_machine()
    phone = Phone(started(bench, machine, model), alerts="drifting", events=["alert", "resolved"])
    worn = zip(cycles_of(machine, 400), np.linspace(1, 1.2, 400), strict=True)
    play(bench, machine, [table.assign(lag_0=gain * table.lag_0) for table, gain in worn])
    assert phone.titles() == ["d is drifting"]
    assert "lag_0 has drifted to" in phone.new[0].body
    assert "drifting: its lag_0 has drifted to" in summary(bench)["reason"]
    with ThreadPoolExecutor() as beside:  # the browser's event loop runs in this thread
        assert beside.submit(metric, bench, "alert", alert="drifting").result() == 1
    alert = unlocked(DEVICE).locator("#alerts .alert", has_text="has drifted to")
    press(bench, alert, "The new normal")
    expect(alert).to_have_count(0)
    assert "drifting" not in bench.status()["alerts"]
    assert names_used(bench.store, CycleFilter())["marked"] == []
