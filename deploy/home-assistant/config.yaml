name: streamer
version: 3.0.0
slug: streamer
description: Says when an appliance on a metering plug is done, how long is left, and whether something is wrong
arch: [aarch64, amd64]
stage: experimental
homeassistant_api: true
services: ["mqtt:want"]
# No port is published, and the page answers only to the Supervisor's address.
ingress: true
ingress_port: 8099
panel_icon: mdi:washing-machine
panel_admin: false
watchdog: http://[HOST]:[PORT:8099]/-/healthy
timeout: 30
# A copy of a store that is being written may be damaged. The recorder fills the pause.
backup: cold
backup_exclude: [kernels]
options:
  devices: []
  leave_out: []
  phones: []
schema:
  devices: [str]
  leave_out: [str]
  phones: [str]
  price_per_kwh: float(0,)?
