# Laser printers on Tasmota plugs. See docs/reference/printers.md.
mqtt:
  url: mqtt://127.0.0.1:1883
monitors:
  - name: printers
    topic: tele/{device}/SENSOR
    time: Time
    value: ENERGY.Power
    # For plugs that report less often than every 5 s, read the energy counter instead:
    # value: ENERGY.Total
    # counter: kWh
    model: laser-printer
    power:
      measured: true # each printer's own readings replace these figures, which may be left out
      idle_watts: 40
      sleep_watts: 1
      wake_joules: 8000
