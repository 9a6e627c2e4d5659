groups:
  # Limits and waiting times are the daemon's, set for each monitor, so these rules have no `for`.
  - name: streamer-devices
    rules:
      # A failed scrape ends every series. Holding the alerts meanwhile keeps a restart of
      # streamer from announcing that each stalled device has recovered.
      - record: device:streamer_alert:held
        expr: streamer_alert or (device:streamer_alert:held and on (job, instance) up == 0)

      - alert: StreamerDeviceStalled
        expr: device:streamer_alert:held{alert="stalled"}
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.device }} ({{ $labels.monitor }}) has stalled in {{ $labels.phase }}."
          runbook: docs/operating/alerts.md#stalled

      - alert: StreamerDeviceSilent
        expr: device:streamer_alert:held{alert="silent"}
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.device }} ({{ $labels.monitor }}) has stopped reporting."
          runbook: docs/operating/alerts.md#silent

      - alert: StreamerDeviceAbnormal
        expr: device:streamer_alert:held{alert="abnormal"}
        labels:
          severity: warning
        annotations:
          summary: "The cycles of {{ $labels.device }} ({{ $labels.monitor }}) are abnormal."
          runbook: docs/operating/alerts.md#abnormal

      - alert: StreamerDeviceDrifting
        expr: device:streamer_alert:held{alert="drifting"}
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.device }} ({{ $labels.monitor }}) has drifted from its baseline."
          runbook: docs/operating/alerts.md#drifting

      - alert: StreamerDeviceUnexplained
        expr: device:streamer_alert:held{alert="unexplained"}
        labels:
          severity: warning
        annotations:
          summary: "The readings of {{ $labels.device }} ({{ $labels.monitor }}) do not fit its model."
          runbook: docs/operating/alerts.md#unexplained

      - alert: StreamerDeviceUncertain
        expr: device:streamer_alert:held{alert="uncertain"}
        labels:
          severity: info
        annotations:
          summary: "The phase of {{ $labels.device }} ({{ $labels.monitor }}) is unclear."
          runbook: docs/operating/alerts.md#uncertain

  - name: streamer-daemon
    rules:
      - alert: StreamerDown
        expr: up{job="streamer"} == 0 or absent(up{job="streamer"})
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Prometheus cannot scrape streamer, so it hears of no new device alert.
          runbook: docs/operating/deploy.md#alert-rules

      # Longer than a restart of Home Assistant.
      - alert: StreamerSourceLost
        expr: streamer_source_ready{source!="mqtt"} == 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: streamer cannot follow a source of readings, so its devices are not watched.
          runbook: docs/operating/deploy.md#alert-rules

      - alert: StreamerBrokerLost
        expr: streamer_mqtt_connected == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: streamer is not connected to its broker, so no device is watched.
          runbook: docs/operating/deploy.md#alert-rules

      # A daemon that fails soon after each start may never be down for two minutes together.
      - alert: StreamerRestarting
        expr: changes(process_start_time_seconds{job="streamer"}[15m]) > 3
        labels:
          severity: critical
        annotations:
          summary: "streamer has restarted {{ $value }} times in 15 minutes."
          runbook: docs/operating/deploy.md#alert-rules

      - alert: StreamerBehind
        expr: streamer_backlog_seconds > 60
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The broker has held a backlog for streamer for {{ $value | humanizeDuration }}."
          runbook: docs/operating/deploy.md#alert-rules

      # A busy fleet nearly always has an event on its way, so the sign is a refusal, or a count that never falls.
      - alert: StreamerEventsStuck
        expr: >-
          streamer_refused_events > 0
          or (streamer_unsent_events > 0 and resets(streamer_unsent_events[5m]) == 0 and streamer_mqtt_connected == 1)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The broker is not taking streamer's events, and {{ $value }} are waiting."
          runbook: docs/operating/deploy.md#alert-rules

      - alert: StreamerReloadRefused
        expr: streamer_last_reload_successful == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: streamer refused a changed config or model, and would not start with it.
          runbook: docs/operating/deploy.md#alert-rules

      # Retained and repeated messages are normal after a reconnection, and the cap has its own alert.
      - alert: StreamerRejectingMessages
        expr: |
          sum without (reason) (rate(streamer_rejected_total{reason!~"retained|duplicate|too_many_devices"}[15m]))
            > rate(streamer_readings_total[15m])
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.monitor }} rejects more messages than it reads."
          runbook: docs/operating/deploy.md#alert-rules

      - alert: StreamerTooManyDevices
        expr: increase(streamer_rejected_total{reason="too_many_devices"}[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.monitor }} has reached max_devices, and ignores new devices."
          runbook: docs/operating/deploy.md#alert-rules
