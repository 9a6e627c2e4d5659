route:
  receiver: operators
  # A power cut silences a whole floor, and that should be one message.
  group_by: [alertname, monitor]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 12h

# While a device is silent, its other alerts rest on old readings.
inhibit_rules:
  - source_matchers: [alertname="StreamerDeviceSilent"]
    target_matchers: [alertname=~"StreamerDevice(Uncertain|Unexplained)"]
    equal: [instance, monitor, device]

# Until the receiver has a destination, alerts show only on Alertmanager's own page.
receivers:
  - name: operators
    # webhook_configs:
    #   - url: https://example.org/hook
