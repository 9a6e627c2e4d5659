# Printers that report their state, here through deploy/telegraf/printers.conf. See docs/printers.md.
# This gives the gaps between jobs, but neither watts nor proof of sleep.
mqtt:
  url: mqtt://127.0.0.1:1883
monitors:
  - name: printers
    topic: printers/{device}/snmp
    value: fields.state
    time: timestamp
    model: printer-states
    power: # from the printer's data sheet, or from a plug borrowed for a day
      idle_watts: 40
      sleep_watts: 1
      wake_joules: 8000
