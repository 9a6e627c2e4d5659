"""A machine's verdicts as an operator meets them: in metrics, in commands, and in self-learning."""

import pytest
from typer.testing import CliRunner

from streamer.cli import app
from tests.support.bench import message
from tests.support.daemon import samples_in
from tests.support.machines import Machine


def play(bench, machine, cycles):
    table = machine.recording(cycles, bench.time() + 1 / machine.rate, steps=True)
    table["cycle"] += round(bench.seconds)
    for _, own in table.groupby("cycle"):
        bench.seconds += len(own) / machine.rate
        bench.deliver(*(message("t/d/w", row) for row in own.to_dict("records")))
        bench.wait(0).run_jobs()
    return bench


def metric(bench, name, **labels):
    samples = samples_in(bench.scrape())
    return sum(
        s.value for s in samples if s.name == f"streamer_{name}" and labels.items() <= s.labels.items()
    )


@pytest.mark.parametrize(("answer", "returns"), [("clear", True), ("accept", False)])
def test_a_shift_shows_in_the_metrics_until_it_is_answered(bench, machine, learned, answer, returns):
    def shifted(count):
        return [
            (own := machine.cycle()[0]).assign(lag_0=own.lag_0 + 0.3 * machine.units[0]) for _ in range(count)
        ]

    bench.start({"value": machine.names, "time": "time", "cycle": "cycle", "model": learned.model.to_dict()})
    play(bench, machine, shifted(13))
    assert metric(bench, "cycles_total", verdict="abnormal") == 12
    assert metric(bench, "cycle_score") > 1
    assert metric(bench, "alert", alert="abnormal") == 1

    assert CliRunner().invoke(app, ["abnormal", answer, str(bench.config), "d"]).exit_code == 0
    assert metric(bench.wait(0), "alert", alert="abnormal") == 0
    assert metric(play(bench, machine, shifted(15)), "alert", alert="abnormal") == returns


def test_a_machine_with_no_batch_id_and_no_rest_learns_its_cycles_by_itself(bench, machine):
    bench.start({"value": machine.names, "time": "time"})
    before = len(play(bench, machine, 25).records())
    assert bench.status()["model"] >= 1
    assert len(play(bench, machine, 20).records()) - before == pytest.approx(20, abs=1)


@pytest.mark.parametrize("numbered", [False, True])
def test_a_monitor_learns_the_machines_own_step_names(bench, machine, numbered):
    def cycles(count):
        tables = [machine.cycle()[0] for _ in range(count)]
        return [own.assign(step=own.step.str[-1].astype(int)) if numbered else own for own in tables]

    monitor = {"value": machine.names, "time": "time", "cycle": "cycle", "step": "step"}
    play(bench.start(monitor), machine, cycles(3))
    play(bench.start(), machine, cycles(12))  # after a restart
    assert bench.status()["model"] >= 1
    phases = set(bench.pipeline.monitors["m"].table.group_of("d").spec.phases.names)
    assert len(phases) >= 7
    assert phases <= {f"step {number}" for number in range(1, 10)}


def test_a_counter_as_the_step_fills_no_store_and_costs_no_reading(bench):
    bench.start({"value": "w", "step": "n"})
    bench.deliver(*(message("t/d/w", {"w": 1, "n": n}) for n in range(1200)))
    assert metric(bench, "readings_total") == 1200
    assert bench.pipeline.store.known_term("step 999")
    assert not bench.pipeline.store.known_term("step 1000")


def test_a_slight_shift_that_lasts_is_not_learned_by_a_young_model(bench):
    machine = Machine(3, sensors=5, rate=2, seconds=30)
    play(bench.start({"value": machine.names, "time": "time", "cycle": "cycle"}), machine, 7)
    play(bench, machine, [(own := machine.cycle()[0]).assign(lag_0=1.4 * own.lag_0) for _ in range(12)])
    assert all(record["abnormal"] for record in bench.records()[7:])
    assert bench.status()["alerts"] == ["abnormal"]


def test_without_the_key_the_last_step_name_labels_nothing(bench, machine):
    monitor = {"value": machine.names, "time": "time", "cycle": "cycle"}
    play(bench.start(monitor | {"step": "step"}), machine, 1)
    play(bench.start(monitor), machine, 7)
    assert bench.pipeline.monitors["m"].table.group_of("d").spec.phases.names[0] == "phase-1"
