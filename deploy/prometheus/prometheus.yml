# For streamer, Prometheus and Alertmanager on one host. The rules and the health dashboard
# find the daemon by the job's name.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - streamer.rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]

scrape_configs:
  - job_name: streamer
    static_configs:
      - targets: ["127.0.0.1:10464"]
