# Printers whose page counter another program publishes, as {"pages": 10482, "timestamp": 1772442000}.
# See docs/reference/printers.md.
mqtt:
  url: mqtt://127.0.0.1:1883
monitors:
  - name: printers
    topic: printers/{device}/status
    value: pages
    counter: pages
    time: timestamp
    model: printer-pages
    power: # from the printer's data sheet, or from a plug borrowed for a day
      idle_watts: 40
      sleep_watts: 1
      wake_joules: 8000
