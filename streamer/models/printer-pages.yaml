# A printer's page counter, polled at a steady pace, for a monitor with `counter: pages`.
#
# The model takes the pages since the last reading. A job runs from the first reading at which the count
# has risen to the first at which it has not. "ready" means only that no pages come: it may be asleep.
format: 1
description: A printer's page counter, whose rise is a job
values: [pages]

states: [ready, printing]
start: {ready: 1}
transitions:
  ready: {ready: 0.98, printing: 0.02}
  printing: {ready: 0.5, printing: 0.5}

emissions:
  type: categorical
  symbols: [no-pages, pages]
  bins: [0, 1e-6, 1e12]
  probabilities:
    ready: {no-pages: 1}
    printing: {pages: 1}

phases:
  ready: {states: [ready], idle: true}
