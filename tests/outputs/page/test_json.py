"""The JSON routes, over HTTP, of a fleet whose clock the test moves."""

import re
from pathlib import Path

import pytest

from streamer.config import load_with_models
from streamer.outputs.page.series import MAX_POINTS
from streamer.tracking.commands import Mute, Rename
from tests.outputs.page.asking import CYCLE, STALLS, ask, view
from tests.support.bench import START, message
from tests.support.models import MACHINE, PAPER


def names(bench, **query):
    return [device["device"] for device in ask(bench, "devices", **query)["devices"]]


@pytest.fixture
def office(bench):
    watts = {"Zeta": 2000, "beta": 0, "Alpha": 0, "Straße": 200}
    bench.start(STALLS).deliver(*(message(f"t/{name}/w", value) for name, value in watts.items()))
    return bench.wait(90)


def test_alerts_come_first_and_say_why(office):
    fleet = ask(office, "devices")
    assert [device["device"] for device in fleet["devices"]] == ["Zeta", "Alpha", "beta", "Straße"]
    assert fleet["devices"][0]["why"] == {"stalled": "heat for 90 s, limit 60 s"}
    assert (fleet["totals"]["alerting"], sum(fleet["totals"].values())) == (1, 4)


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ({"search": "ETA"}, ["Zeta", "beta"]),
        ({"search": "strasse"}, ["Straße"]),
        ({"search": "stalled"}, ["Zeta"]),
        ({"search": "off eta"}, ["beta"]),
        ({"search": ".*"}, []),
        ({"state": "alerting"}, ["Zeta"]),
        ({"monitor": "other"}, []),
    ],
)
def test_a_search_narrows_the_list(office, query, found):
    assert names(office, **query) == found


@pytest.mark.parametrize(
    ("search", "found"),
    [
        ("east stalled", ["north-east"]),
        ("east", ["north-east", "EastWing", "east-installed"]),
        ("cafe", ["Café"]),
        ("CAFÉ", ["Café"]),
        ("idle", ["Café", "dishwasher", "east-installed", "EastWing"]),
        ("wing", ["EastWing"]),
        ("washer", ["dishwasher"]),
    ],
)
def test_a_word_is_found_inside_others_only_if_it_begins_none(bench, search, found):
    watts = {
        "north-east": 2000,
        "yeast": 2000,
        "east-installed": 0,
        "EastWing": 0,
        "Café": 0,
        "dishwasher": 0,
    }
    bench.start(STALLS).deliver(*(message(f"t/{name}/w", value) for name, value in watts.items()))
    assert set(names(bench.wait(90), search=search)) == set(found)


def test_a_given_name_orders_and_finds_a_device(office):
    office.tell(Rename("beta", "device", "", "A washer")).tell(Mute("Alpha", 600))
    assert names(office) == ["Zeta", "beta", "Alpha", "Straße"]
    assert [names(office, search=word) for word in ("washer", "beta", "muted")] == [
        ["beta"],
        ["beta"],
        ["Alpha"],
    ]


def test_devices_that_learn_or_never_reported_are_not_idle(bench):
    fleet = ask(bench.start({"devices": ["absent"]}).send(0, 0), "devices")
    assert fleet["totals"] == {"alerting": 0, "running": 0, "idle": 0, "learning": 1, "unheard": 1}
    assert (names(bench, state="learning"), names(bench, state="unheard")) == (["d"], ["absent"])


def test_pages_of_a_large_fleet_are_in_one_order(bench):
    everyone = [f"{number * 7919 % 5000:04}" for number in range(5000)]
    bench.start(STALLS).deliver(*(message(f"t/{name}/w", 2000 * (name == "4321")) for name in everyone))
    expected = ["4321", *sorted(set(everyone) - {"4321"})]
    for offset in (0, 2490, 4990):
        assert names(bench.wait(90), offset=offset, limit=20) == expected[offset : offset + 20]


def test_a_cycle_shows_as_readings_bands_and_an_entry(bench):
    device = view(bench.start(STALLS).send(*CYCLE))
    assert device["readings"][0]["values"] == list(CYCLE)
    starts = [(band["phase"], band["start_seconds"] - START) for band in device["bands"]]
    assert starts == [("off", 10), ("heat", 20), ("work", 40), ("off", 60)]
    (cycle,) = device["cycles"]
    assert (cycle["outcome"], cycle["started_at"]) == ("finished", "2026-03-02T09:00:20Z")


def test_the_posterior_and_time_left_are_kept_over_time(bench):
    device = view(bench.start(STALLS).send(0, 2000, 200))
    assert device["phase_probabilities"]["phases"]["heat"] == pytest.approx([0, 1, 0], abs=0.02)
    assert device["remaining"]["seconds"] == [None, 200, 60]
    assert (device["remaining"]["low_seconds"][-1], device["remaining"]["high_seconds"][-1]) == (30, 90)
    assert sum(state["probability"] for state in device["posterior"]["states"]) == pytest.approx(1, abs=1e-5)


def test_a_backlog_is_drawn_as_it_happened(bench):
    counts = [0, 20_000, 40_000, 42_000, 44_000]
    bench.start(STALLS | {"value": "j", "time": "t", "counter": "J"}).wait(50)
    bench.deliver(*(message("t/d/w", {"t": START + 10 * step, "j": j}) for step, j in enumerate(counts)))
    device = view(bench)
    assert device["readings"][0]["values"] == [2000, 2000, 200, 200]
    assert device["remaining"]["seconds"] == [200, 200, 60, 60]


def test_an_alert_stays_with_its_cycle_after_it_resolves(bench):
    device = view(bench.start(STALLS).send(*[2000] * 9, 200, 0, 0, *CYCLE))
    assert [cycle["alerts"] for cycle in device["cycles"]] == [[], ["stalled"]]
    (alert,) = device["alert_history"]
    assert (alert["fired_at"], alert["resolved_at"]) == ("2026-03-02T09:01:10Z", "2026-03-02T09:01:40Z")
    assert alert["why"] == "heat for 60 s, limit 60 s"


def test_a_long_series_is_thinned_and_keeps_its_peak(bench):
    watts = [3000 if second == 7777 else 1 for second in range(10_000)]
    bench.start(STALLS | {"value": "w", "time": "t"}).wait(10_000)
    bench.deliver(*(message("t/d/w", {"t": START + t, "w": w}) for t, w in enumerate(watts)))
    (series,) = view(bench, seconds=86400)["readings"]
    assert len(series["values"]) <= MAX_POINTS
    assert series["time_seconds"][series["values"].index(3000)] == START + 7777
    assert len(view(bench, seconds=60)["readings"][0]["values"]) == 61


def test_a_late_reading_is_not_drawn_and_a_missing_one_is_a_gap(bench):
    readings = [{"t": START + t, "w": w} for t, w in [(10, 1), (20, None), (5, 9), (30, 0.1)]]
    bench.start(STALLS | {"value": "w", "time": "t"}).send(*readings)
    assert view(bench)["readings"][0]["values"] == [1, None, 0.1]


def test_a_counter_is_drawn_as_watts(bench):
    (series,) = view(bench.start(STALLS | {"counter": "J"}).send(0, 20_000, 40_000))["readings"]
    assert (series["name"], series["values"][-1]) == ("watts", 2000)


def test_symbols_come_with_their_names(bench):
    (series,) = view(bench.start({"model": PAPER}).send("1", "3"))["readings"]
    assert [series["symbols"][int(code)] for code in series["values"]] == ["1", "3"]


def test_each_value_of_an_observation_has_a_series(bench):
    pool = {"means": [[0, 0]], "covariances": [[[9, 0], [0, 9]]], "weights": [[1]] * 3}
    model = MACHINE | {"emissions": {"type": "gaussian_mixture", **pool}}
    bench.start({"model": model, "value": ["a", "b"]}).send({"a": 1, "b": 2}, {"b": 3})
    assert {each["name"]: each["values"] for each in view(bench)["readings"]} == {"a": [1], "b": [2, 3]}


def test_a_device_that_was_never_heard_has_no_figures(bench):
    device = view(bench.start(STALLS | {"devices": ["d"]}).wait(4000))
    assert (device["alerts"], device["bands"]) == (["silent"], [])
    assert device["phase"] is device["last_reading"] is device["posterior"] is device["progress"] is None


def test_the_past_outlives_a_reload_a_crash_and_being_sorted_into_chunks(bench):
    def past():
        return [view(bench, seconds=86400)[key] for key in ("readings", "cycles", "alert_history")]

    bench.start(STALLS).send(*CYCLE, *[2000] * 9, 200, 0, 0)
    before, bands = past(), view(bench)["bands"]
    bench.pipeline.configure(*load_with_models(bench.config))
    assert past() == before
    assert (view(bench.start())["bands"], past()) == (bands, before)
    bench.wait(1800).send(0).wait(1900)
    assert bench.store.value("SELECT count(*) FROM log_tail") == 0
    assert past()[1:] == before[1:]
    assert past()[0][0]["values"] == [*before[0][0]["values"], 0]


def test_a_change_of_model_shows_among_the_cycles_and_alerts(bench):
    device = view(bench.start(STALLS).send(*[2000] * 9).start({"model": PAPER}))
    assert [(cycle["outcome"], cycle["why"]) for cycle in device["cycles"]] == [
        ("abandoned", "the model changed")
    ]
    assert [(alert["alert"], alert["closed_because"]) for alert in device["alert_history"]] == [
        ("stalled", "the model changed")
    ]


def test_cycles_come_in_pages_with_the_newest_first(bench):
    bench.start(STALLS).send(*CYCLE * 5)
    page = ask(bench, "cycles", device="d", limit=2, offset=1)
    assert (page["matching"], [cycle["cycle"] for cycle in page["cycles"]]) == (5, [4, 3])
    assert ask(bench, "cycles", since="2026-03-02T09:04:00Z")["matching"] == 1
    assert ask(bench, "cycles", 400, until="yesterday")["error"].startswith(
        "until: 'yesterday' is not a date"
    )


def test_after_a_restart_the_cycle_under_way_is_still_shown(bench):
    device = view(bench.start(STALLS).send(0, 2000, 2000).start().send(200))
    assert [band["phase"] for band in device["bands"]] == ["off", "heat", "work"]
    assert [cycle["outcome"] for cycle in device["cycles"]] == ["running"]


@pytest.mark.parametrize("query", [{"limit": 10**6}, {"offset": "x"}, {"state": "odd"}, {"serach": "a"}])
def test_a_bad_query_names_its_key(office, query):
    assert ask(office, "devices", 400, **query)["error"].startswith(next(iter(query)))


def test_an_unknown_device_is_not_found(office):
    assert view(office, status=404) == {"error": "no such device"}


def test_every_field_is_documented(bench):
    docs = Path(__file__).parents[3] / "docs/reference"
    words = set(
        re.findall(
            r"\w+",
            " ".join((docs / f"{name}.md").read_text() for name in ("api", "outputs", "printers")),
        )
    )

    def fields(value):
        if isinstance(value, list):
            return set().union(*map(fields, value))
        return {*value, *fields(list(value.values()))} if isinstance(value, dict) else set()

    bench.start(STALLS).send(*CYCLE, *[2000] * 9)
    answers = [view(bench), *(ask(bench, route) for route in ("devices", "cycles", "totals", "printers"))]
    answers.append(ask(bench, "cycle", monitor="m", device="d", at="2026-03-02T09:00:30Z"))
    answers += [ask(bench, route, monitor="m", device="d") for route in ("names", "production")]
    assert fields(answers) - words <= set(MACHINE["states"])
