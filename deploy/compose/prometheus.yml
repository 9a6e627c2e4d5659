# ../prometheus/prometheus.yml, with the services' names as hosts.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - streamer.rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  - job_name: streamer
    static_configs:
      - targets: ["streamer:10464"]
