"""The names and numbers that tracking's results use."""

from streamer.engine.alert_table import BY_NAME

ALERTS = tuple(BY_NAME)
UNCERTAIN, STALLED, UNEXPLAINED, SILENT, ABNORMAL, DRIFTING = range(6)  # those that code singles out
OUTLIVE_A_MODEL = (SILENT, DRIFTING)

NO_PHASE = -1
LOW, HIGH = 0.1, 0.9  # the quantiles that bound the time left
MIN_WIDTH = 0.1  # so that an interval of no width can be widened, it counts as this share of the time wider
INTERVALS_HELD = 2  # a periodic reading vouches for its value for this many reporting intervals
MAX_HELD_STEPS = 20_000  # on one value. By then the belief has settled, so the rest are skipped

EVERY_DEVICE = ""  # in the place of a name, for news that is no reading
