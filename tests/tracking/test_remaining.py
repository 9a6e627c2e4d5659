import pytest

from streamer import Model, ModelError
from tests.support.tracking import Device

# "a" starts one of two programmes, which only "b" or "c" tells apart.
FORK = {
    "format": 1,
    "period": 60,
    "states": ["idle", "short", "long"],
    "start": {"idle": 1},
    "transitions": {
        "idle": {"idle": 0.9, "short": 0.07, "long": 0.03},
        "short": {"short": 0.9, "idle": 0.1},
        "long": {"long": 0.9, "idle": 0.1},
    },
    "emissions": {
        "type": "categorical",
        "symbols": ["off", "a", "b", "c"],
        "probabilities": {"idle": {"off": 1}, "short": {"a": 0.5, "b": 0.5}, "long": {"a": 0.5, "c": 0.5}},
    },
    "phases": {"idle": {"states": ["idle"], "idle": True}},
    "remaining": {"seconds": {"short": [240, 300, 360], "long": [3000, 3600, 4200]}},
}
OFF, A, B, C = range(4)


def time_left(symbols, **changes):
    step = Device(FORK | changes).play([OFF, *symbols, OFF]).steps[-1]
    return tuple(step[f"remaining{end}_seconds"] for end in ("_low", "", "_high"))


def test_tables_are_mixed_by_the_posterior():
    assert time_left([A, A])[:2] == (240, 360)
    assert time_left([A, A])[2] >= 3600
    assert time_left([A, B]) == (240, 300, 360)
    assert time_left([A, C]) == (3000, 3600, 4200)


def test_time_left_is_unknown_while_idle_or_without_a_table():
    assert time_left([A, OFF]) == (None, None, None)
    assert time_left([A], remaining=None) == (None, None, None)
    assert time_left([C], remaining={"seconds": {"short": [60]}}) == (None, None, None)


def test_widening_moves_the_ends_and_never_below_zero():
    assert time_left([B], remaining=FORK["remaining"] | {"widen": 2}) == (0, 300, 780)


def test_a_very_long_time_needs_no_large_table():
    assert time_left([C], remaining={"seconds": {"long": [9e8]}})[1] == pytest.approx(9e8, rel=1e-3)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"remaining": {"seconds": {"short": [1], "long": [1, 2]}}}, "as many times"),
        ({"remaining": {"seconds": {"medium": [1]}}}, "'medium' is not in states"),
        ({"setbacks": {"stuck": ["idle"]}}, "must not be in an idle phase"),
        ({"setbacks": {"abandoned": ["short"]}}, "must be in an idle phase"),
    ],
)
def test_a_malformed_table_or_setback_is_named(changes, cause):
    with pytest.raises(ModelError, match=cause):
        Model.from_dict(FORK | changes)
