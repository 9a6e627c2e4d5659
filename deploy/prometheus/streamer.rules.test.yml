# promtool test rules streamer.rules.test.yml
rule_files:
  - streamer.rules.yml
evaluation_interval: 1m

tests:
  - name: each device alert fires and resolves with the daemon's own, and with no other
    interval: 1m
    input_series:
      - series: 'up{job="streamer", instance="a"}'
        values: 1x10
      - series: 'streamer_alert{job="streamer", instance="a", monitor="office", device="hall", alert="stalled", phase="ready"}'
        values: _x1 1 stale
      - series: 'streamer_alert{job="streamer", instance="a", monitor="office", device="hall", alert="silent"}'
        values: _x2 1 stale
      - series: 'streamer_alert{job="streamer", instance="a", monitor="office", device="hall", alert="unexplained", phase="ready"}'
        values: _x3 1 stale
      - series: 'streamer_alert{job="streamer", instance="a", monitor="office", device="hall", alert="uncertain", phase="ready"}'
        values: _x4 1 stale
      - series: 'streamer_alert{job="streamer", instance="a", monitor="office", device="hall", alert="abnormal", phase="ready"}'
        values: _x5 1 stale
      - series: 'streamer_alert{job="streamer", instance="a", monitor="office", device="hall", alert="drifting"}'
        values: _x6 1 stale
    alert_rule_test:
      - {alertname: StreamerDeviceStalled, eval_time: 0m, exp_alerts: []}
      - alertname: StreamerDeviceStalled
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: streamer, instance: a, monitor: office, device: hall, alert: stalled, phase: ready, severity: warning}
            exp_annotations:
              summary: hall (office) has stalled in ready.
              runbook: docs/operating/alerts.md#stalled
      - {alertname: StreamerDeviceStalled, eval_time: 2m, exp_alerts: []}
      - {alertname: StreamerDeviceSilent, eval_time: 1m, exp_alerts: []}
      - alertname: StreamerDeviceSilent
        eval_time: 2m
        exp_alerts:
          - exp_labels: {job: streamer, instance: a, monitor: office, device: hall, alert: silent, severity: warning}
            exp_annotations:
              summary: hall (office) has stopped reporting.
              runbook: docs/operating/alerts.md#silent
      - {alertname: StreamerDeviceSilent, eval_time: 3m, exp_alerts: []}
      - {alertname: StreamerDeviceUnexplained, eval_time: 2m, exp_alerts: []}
      - alertname: StreamerDeviceUnexplained
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: streamer, instance: a, monitor: office, device: hall, alert: unexplained, phase: ready, severity: warning}
            exp_annotations:
              summary: The readings of hall (office) do not fit its model.
              runbook: docs/operating/alerts.md#unexplained
      - {alertname: StreamerDeviceUnexplained, eval_time: 4m, exp_alerts: []}
      - {alertname: StreamerDeviceUncertain, eval_time: 3m, exp_alerts: []}
      - alertname: StreamerDeviceUncertain
        eval_time: 4m
        exp_alerts:
          - exp_labels: {job: streamer, instance: a, monitor: office, device: hall, alert: uncertain, phase: ready, severity: info}
            exp_annotations:
              summary: The phase of hall (office) is unclear.
              runbook: docs/operating/alerts.md#uncertain
      - {alertname: StreamerDeviceUncertain, eval_time: 5m, exp_alerts: []}
      - {alertname: StreamerDeviceAbnormal, eval_time: 4m, exp_alerts: []}
      - alertname: StreamerDeviceAbnormal
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: streamer, instance: a, monitor: office, device: hall, alert: abnormal, phase: ready, severity: warning}
            exp_annotations:
              summary: The cycles of hall (office) are abnormal.
              runbook: docs/operating/alerts.md#abnormal
      - {alertname: StreamerDeviceAbnormal, eval_time: 6m, exp_alerts: []}
      - {alertname: StreamerDeviceDrifting, eval_time: 5m, exp_alerts: []}
      - alertname: StreamerDeviceDrifting
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: streamer, instance: a, monitor: office, device: hall, alert: drifting, severity: info}
            exp_annotations:
              summary: hall (office) has drifted from its baseline.
              runbook: docs/operating/alerts.md#drifting
      - {alertname: StreamerDeviceDrifting, eval_time: 7m, exp_alerts: []}

  - name: a device alert is held while the daemon is down, and one that had resolved stays so
    interval: 1m
    input_series:
      - series: 'up{job="streamer", instance="a"}'
        values: 1 1 1 0x19 1 1
      - series: 'streamer_alert{job="streamer", instance="a", monitor="office", device="hall", alert="stalled", phase="ready"}'
        values: 1 1 1 stale
      - series: 'streamer_alert{job="streamer", instance="a", monitor="office", device="hall", alert="uncertain", phase="ready"}'
        values: 1 1 stale
    alert_rule_test:
      - alertname: StreamerDeviceStalled
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: streamer, instance: a, monitor: office, device: hall, alert: stalled, phase: ready, severity: warning}
            exp_annotations:
              summary: hall (office) has stalled in ready.
              runbook: docs/operating/alerts.md#stalled
      - alertname: StreamerDeviceStalled
        eval_time: 22m
        exp_alerts:
          - exp_labels: {job: streamer, instance: a, monitor: office, device: hall, alert: stalled, phase: ready, severity: warning}
            exp_annotations:
              summary: hall (office) has stalled in ready.
              runbook: docs/operating/alerts.md#stalled
      - {alertname: StreamerDeviceUncertain, eval_time: 4m, exp_alerts: []}
      - {alertname: StreamerDeviceStalled, eval_time: 23m, exp_alerts: []}

  - name: another daemon's outage holds nothing
    interval: 1m
    input_series:
      - series: 'up{job="streamer", instance="a"}'
        values: 1x5
      - series: 'up{job="streamer", instance="b"}'
        values: 0x5
      - series: 'streamer_alert{job="streamer", instance="a", monitor="office", device="hall", alert="stalled", phase="ready"}'
        values: 1 stale
    alert_rule_test:
      - {alertname: StreamerDeviceStalled, eval_time: 2m, exp_alerts: []}

  - name: a dead daemon fires, and a restart does not
    interval: 1m
    input_series:
      - series: 'up{job="streamer", instance="a"}'
        values: 1 0 1 0 0 0 1
    alert_rule_test:
      - {alertname: StreamerDown, eval_time: 1m, exp_alerts: []}
      - {alertname: StreamerDown, eval_time: 4m, exp_alerts: []}
      - alertname: StreamerDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: streamer, instance: a, severity: critical}
            exp_annotations:
              summary: Prometheus cannot scrape streamer, so it hears of no new device alert.
              runbook: docs/operating/deploy.md#alert-rules
      - {alertname: StreamerDown, eval_time: 6m, exp_alerts: []}

  - name: a daemon that is no target at all fires
    interval: 1m
    input_series:
      - series: 'up{job="node", instance="a"}'
        values: 1x5
    alert_rule_test:
      - alertname: StreamerDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {job: streamer, severity: critical}
            exp_annotations:
              summary: Prometheus cannot scrape streamer, so it hears of no new device alert.
              runbook: docs/operating/deploy.md#alert-rules

  - name: a lost source fires, and a restart of it does not
    interval: 1m
    input_series:
      - series: 'streamer_source_ready{job="streamer", instance="a", source="home_assistant"}'
        values: 1 0x4 1 0x20
    alert_rule_test:
      - {alertname: StreamerSourceLost, eval_time: 12m, exp_alerts: []}
      - alertname: StreamerSourceLost
        eval_time: 18m
        exp_alerts:
          - exp_labels: {job: streamer, instance: a, source: home_assistant, severity: critical}
            exp_annotations:
              summary: streamer cannot follow a source of readings, so its devices are not watched.
              runbook: docs/operating/deploy.md#alert-rules

  - name: a lost broker fires, and a reconnection does not
    interval: 1m
    input_series:
      - series: 'streamer_mqtt_connected{job="streamer", instance="a"}'
        values: 1 0 1 0 0 0 1
    alert_rule_test:
      - {alertname: StreamerBrokerLost, eval_time: 1m, exp_alerts: []}
      - {alertname: StreamerBrokerLost, eval_time: 4m, exp_alerts: []}
      - alertname: StreamerBrokerLost
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: streamer, instance: a, severity: critical}
            exp_annotations:
              summary: streamer is not connected to its broker, so no device is watched.
              runbook: docs/operating/deploy.md#alert-rules
      - {alertname: StreamerBrokerLost, eval_time: 6m, exp_alerts: []}

  - name: a fourth restart fires
    interval: 1m
    input_series:
      - series: 'process_start_time_seconds{job="streamer", instance="a"}'
        values: 0 0 100 200 300 400x20
    alert_rule_test:
      - {alertname: StreamerRestarting, eval_time: 4m, exp_alerts: []}
      - alertname: StreamerRestarting
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: streamer, instance: a, severity: critical}
            exp_annotations:
              summary: streamer has restarted 4 times in 15 minutes.
              runbook: docs/operating/deploy.md#alert-rules
      - {alertname: StreamerRestarting, eval_time: 20m, exp_alerts: []}

  - name: a lasting backlog fires, and catching up after a restart does not
    interval: 1m
    input_series:
      - series: 'streamer_backlog_seconds{job="streamer", instance="a"}'
        values: 60 120 180 0 90+60x10
    alert_rule_test:
      - {alertname: StreamerBehind, eval_time: 2m, exp_alerts: []}
      - {alertname: StreamerBehind, eval_time: 8m, exp_alerts: []}
      - alertname: StreamerBehind
        eval_time: 9m
        exp_alerts:
          - exp_labels: {job: streamer, instance: a, severity: warning}
            exp_annotations:
              summary: The broker has held a backlog for streamer for 6m 30s.
              runbook: docs/operating/deploy.md#alert-rules

  - name: stuck events fire, but not those that flow or wait for a lost broker
    interval: 1m
    input_series:
      - series: 'streamer_unsent_events{job="streamer", instance="a"}'
        values: 0+1x10
      - series: 'streamer_mqtt_connected{job="streamer", instance="a"}'
        values: 1x10
      - series: 'streamer_unsent_events{job="streamer", instance="busy"}'
        values: 3 1 4 2 5 1 3 2 4 1 2
      - series: 'streamer_mqtt_connected{job="streamer", instance="busy"}'
        values: 1x10
      - series: 'streamer_unsent_events{job="streamer", instance="cut-off"}'
        values: 7x10
      - series: 'streamer_mqtt_connected{job="streamer", instance="cut-off"}'
        values: 0x10
    alert_rule_test:
      - {alertname: StreamerEventsStuck, eval_time: 5m, exp_alerts: []}
      - alertname: StreamerEventsStuck
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: streamer, instance: a, severity: warning}
            exp_annotations:
              summary: The broker is not taking streamer's events, and 8 are waiting.
              runbook: docs/operating/deploy.md#alert-rules

  - name: a refused event fires while others flow
    interval: 1m
    input_series:
      - series: 'streamer_unsent_events{job="streamer", instance="a"}'
        values: 3 2 4 2 5 2 3 2 4
      - series: 'streamer_refused_events{job="streamer", instance="a"}'
        values: 2x8
    alert_rule_test:
      - alertname: StreamerEventsStuck
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: streamer, instance: a, severity: warning}
            exp_annotations:
              summary: The broker is not taking streamer's events, and 2 are waiting.
              runbook: docs/operating/deploy.md#alert-rules

  - name: a refused reload fires until a good one
    interval: 1m
    input_series:
      - series: 'streamer_last_reload_successful{job="streamer", instance="a"}'
        values: 1 0x5 1
    alert_rule_test:
      - {alertname: StreamerReloadRefused, eval_time: 5m, exp_alerts: []}
      - alertname: StreamerReloadRefused
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: streamer, instance: a, severity: warning}
            exp_annotations:
              summary: streamer refused a changed config or model, and would not start with it.
              runbook: docs/operating/deploy.md#alert-rules
      - {alertname: StreamerReloadRefused, eval_time: 7m, exp_alerts: []}

  - name: a wrong path fires, and duplicates or a few bad messages do not
    interval: 1m
    input_series:
      - series: 'streamer_readings_total{job="streamer", instance="a", monitor="office"}'
        values: 0x30
      - series: 'streamer_rejected_total{job="streamer", instance="a", monitor="office", reason="no_value"}'
        values: 0+6x30
      - series: 'streamer_readings_total{job="streamer", instance="a", monitor="kitchen"}'
        values: 0+6x30
      - series: 'streamer_rejected_total{job="streamer", instance="a", monitor="kitchen", reason="not_json"}'
        values: 0+1x30
      - series: 'streamer_rejected_total{job="streamer", instance="a", monitor="kitchen", reason="duplicate"}'
        values: 0+60x30
    alert_rule_test:
      - {alertname: StreamerRejectingMessages, eval_time: 10m, exp_alerts: []}
      - alertname: StreamerRejectingMessages
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: streamer, instance: a, monitor: office, severity: warning}
            exp_annotations:
              summary: office rejects more messages than it reads.
              runbook: docs/operating/deploy.md#alert-rules

  - name: the first device turned away fires
    interval: 1m
    input_series:
      - series: 'streamer_rejected_total{job="streamer", instance="a", monitor="office", reason="too_many_devices"}'
        values: 0 0 1x20
    alert_rule_test:
      - {alertname: StreamerTooManyDevices, eval_time: 1m, exp_alerts: []}
      - alertname: StreamerTooManyDevices
        eval_time: 2m
        exp_alerts:
          - exp_labels: {job: streamer, instance: a, monitor: office, reason: too_many_devices, severity: warning}
            exp_annotations:
              summary: office has reached max_devices, and ignores new devices.
              runbook: docs/operating/deploy.md#alert-rules
      - {alertname: StreamerTooManyDevices, eval_time: 20m, exp_alerts: []}
