# Printers whose state another program publishes, as {"state": "idle", "timestamp": 1772442000}.
# See docs/reference/printers.md.
mqtt:
  url: mqtt://127.0.0.1:1883
monitors:
  - name: printers
    topic: printers/{device}/status
    value: state
    time: timestamp
    model: printer-states
    power: # from the printer's data sheet, or from a plug borrowed for a day
      idle_watts: 40
      sleep_watts: 1
      wake_joules: 8000
