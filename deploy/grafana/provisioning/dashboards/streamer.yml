apiVersion: 1
providers:
  - name: streamer
    folder: streamer
    type: file
    options:
      path: /etc/grafana/dashboards/streamer
