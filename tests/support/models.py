"""Small models that tests share."""

# The worked example of Chan and Ong (2018).
PAPER = {
    "format": 1,
    "states": ["s1", "s2", "s3", "s4"],
    "start": [1, 0, 0, 0],
    "transitions": [[0.5, 0.5, 0, 0], [0, 0.5, 0.5, 0], [0, 0, 0.5, 0.5], [0, 0, 0, 1]],
    "emissions": {
        "type": "categorical",
        "symbols": ["1", "2", "3", "4", "5"],
        "probabilities": [[1, 0, 0, 0, 0], [0, 0.5, 0.5, 0, 0], [0, 0, 0.5, 0.5, 0], [0, 0, 0, 0, 1]],
    },
}

# Heats at 2,000 W, washes and rinses alike at 200 W, and ends at 0 W.
WASHER = {
    "format": 1,
    "states": ["heat", "wash", "rinse", "done"],
    "start": [1, 0, 0, 0],
    "transitions": [[0.9, 0.1, 0, 0], [0, 0.9, 0.1, 0], [0, 0, 0.9, 0.1], [0, 0, 0, 1]],
    "emissions": {
        "type": "gaussian_mixture",
        "means": [[2000], [200], [0]],
        "covariances": [[[10000]], [[400]], [[25]]],
        "weights": [[1, 0, 0], [0, 1, 0], [0, 1, 0], [0, 0, 1]],
    },
}

# Starts from idle, and reads watts through bins.
MACHINE = {
    "format": 1,
    "states": ["off", "heat", "work"],
    "start": {"off": 1},
    "transitions": {
        "off": {"off": 0.99, "heat": 0.01},
        "heat": {"heat": 0.9, "work": 0.1},
        "work": {"work": 0.9, "off": 0.1},
    },
    "emissions": {
        "type": "categorical",
        "symbols": ["low", "middle", "high"],
        "bins": [0, 10, 1000, 4000],
        "probabilities": {
            "off": [0.9998, 0.0001, 0.0001],
            "heat": [0.0001, 0.0001, 0.9998],
            "work": [0.0001, 0.9998, 0.0001],
        },
    },
    "phases": {"off": {"states": ["off"], "idle": True}},
}
