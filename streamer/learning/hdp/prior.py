"""Everything that is fixed before sampling: the caps, the masks and the hyperpriors."""

from dataclasses import dataclass

from streamer.arrays import Bools
from streamer.learning.hdp.draws import ShapeAndRate
from streamer.learning.hdp.gaussians import GaussianPrior
from streamer.learning.hdp.symbols import Symbols
from streamer.learning.hdp.topology import Topology, allowed_moves


@dataclass(frozen=True)
class Prior:
    topology: Topology
    components: GaussianPrior | Symbols  # H
    support: Bools  # (L, K): the components that each state may use
    shared: bool  # whether the states' mixtures have a common, learned base
    exits: bool  # whether a sequence's end is an event to explain, or only where the data stop
    state_concentration: ShapeAndRate = (10.0, 1.0)  # gamma
    row_concentration: ShapeAndRate = (10.0, 1.0)  # c = alpha + kappa
    stickiness: tuple[float, float] = (10.0, 1.0)  # rho = kappa / c, a Beta
    pool_concentration: ShapeAndRate = (10.0, 1.0)  # tau
    mixture_concentration: ShapeAndRate = (2.0, 1.0)  # sigma
    exit: tuple[float, float] = (0.05, 1.0)  # a Beta; most states never end a sequence

    @property
    def states(self) -> int:
        return len(self.support)

    @property
    def mask(self) -> Bools:
        return allowed_moves(self.topology, self.states)

    @property
    def private_components(self) -> int:
        """How many components each state owns, in a run of the pool; 0 if none has an owner."""
        owned = not self.shared and isinstance(self.components, GaussianPrior)
        return self.support.shape[1] // self.states if owned else 0
