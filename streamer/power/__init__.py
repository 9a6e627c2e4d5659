"""When a printer should sleep. See docs/internals/sleep.md."""

from streamer.power.distributions import Exponential, Gamma, Lognormal, Lomax, Mixture, Observed, Weibull
from streamer.power.energy import Printer, SleepMode
from streamer.power.optimum import expected_cost, optimal_timeouts
from streamer.power.policy import AdaptivePolicy

__all__ = [
    "AdaptivePolicy",
    "Exponential",
    "Gamma",
    "Lognormal",
    "Lomax",
    "Mixture",
    "Observed",
    "Printer",
    "SleepMode",
    "Weibull",
    "expected_cost",
    "optimal_timeouts",
]
