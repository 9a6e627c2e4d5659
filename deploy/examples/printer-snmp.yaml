# Network printers without plugs, as `streamer init` would write them. See docs/reference/printers.md.
price_per_kwh: 0.30
snmp:
  overrides: # the others take the community `public`
    192.0.2.12: {username: streamer, password_env: SNMP_PASSWORD, privacy_password_env: SNMP_PRIVACY}
monitors:
  - name: printers
    source: snmp
    devices: [192.0.2.10, 192.0.2.11, 192.0.2.12]
    power: {printer_class: laser}
    overrides:
      192.0.2.10: {name: Reception, power: {printer_class: inkjet}}
      192.0.2.11: {name: Accounts, power: {sleeps_after: 15m}}
      192.0.2.12: # from its data sheet, or from a plug borrowed for a day
        name: Copy room
        power: {idle_watts: 90, sleep_watts: 1, wake_joules: 25000, printing_watts: 700}
