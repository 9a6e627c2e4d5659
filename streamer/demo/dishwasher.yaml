# The simulated dishwasher has two programmes, which look alike until the wash is over.
format: 1
period: 5s
states: [heat, quick-wash, long-wash, hot-rinse, drain, off]
start: {off: 1}
transitions:
  off: {off: 0.999, heat: 0.001}
  heat: {heat: 0.96, quick-wash: 0.02, long-wash: 0.02}
  quick-wash: {quick-wash: 0.99, drain: 0.01}
  long-wash: {long-wash: 0.99, hot-rinse: 0.01}
  hot-rinse: {hot-rinse: 0.95, drain: 0.05}
  drain: {drain: 0.9, off: 0.1}
emissions:
  type: categorical
  symbols: [standby, drain-pump, wash-pump, heater]
  bins: [0, 10, 60, 500, 4000]
  probabilities:
    off: [0.997, 0.001, 0.001, 0.001]
    heat: [0.001, 0.001, 0.018, 0.98]
    quick-wash: [0.001, 0.001, 0.997, 0.001]
    long-wash: [0.001, 0.001, 0.997, 0.001]
    hot-rinse: [0.001, 0.001, 0.018, 0.98]
    drain: [0.001, 0.98, 0.018, 0.001]
phases:
  off: {states: [off], idle: true}
remaining:
  seconds:
    heat: [960, 1050, 1140]
    quick-wash: [200, 500, 800]
    long-wash: [290, 590, 890]
    hot-rinse: [60, 90, 120]
    drain: [10, 25, 40]
alerts:
  uncertain: {above_bits: 0.9, for: 30s}
  stalled: {after: 45m}
