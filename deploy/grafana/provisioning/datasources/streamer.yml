# Leave this out if Grafana already has your Prometheus: each dashboard lets you choose one.
apiVersion: 1
datasources:
  - name: Prometheus
    uid: streamer-prometheus
    type: prometheus
    access: proxy
    url: $PROMETHEUS_URL
    jsonData:
      timeInterval: 15s  # the scrape interval, from which Grafana sizes the windows of rates
