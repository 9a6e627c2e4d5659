# Needs MQTT_PASSWORD and GRAFANA_PASSWORD, in a file named .env beside this one.
# Only the broker is open to the network. Everything else is published on loopback.
name: streamer

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local  # which rotates

services:
  mosquitto:
    <<: *service
    image: eclipse-mosquitto:2.0
    user: "1883:1883"
    command:
      - sh
      - -c
      - >-
        umask 077 && mosquitto_passwd -c -b /tmp/passwords mqtt "$$MQTT_PASSWORD"
        && exec mosquitto -c /mosquitto/config/mosquitto.conf
    environment:
      MQTT_PASSWORD: ${MQTT_PASSWORD:?set it in .env}
    ports: ["1883:1883"]
    read_only: true
    tmpfs: [/tmp]
    volumes:
      - ./mosquitto.conf:/mosquitto/config/mosquitto.conf:ro
      - ../mosquitto:/mosquitto/config/conf.d:ro
      - mosquitto:/mosquitto/data
    stop_grace_period: 1m  # to save its queues

  streamer:
    <<: *service
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
    init: true
    depends_on: [mosquitto]
    environment:
      MQTT_PASSWORD: ${MQTT_PASSWORD:?set it in .env}
    ports: ["127.0.0.1:10464:10464"]
    read_only: true
    tmpfs: [/tmp]
    volumes:
      # A folder, since a mounted file does not follow an editor that saves by renaming.
      - ./streamer:/etc/streamer:ro
      - streamer:/var/lib/streamer

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
    ports: ["127.0.0.1:9090:9090"]
    read_only: true
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus/streamer.rules.yml:/etc/prometheus/streamer.rules.yml:ro
      - prometheus:/prometheus

  alertmanager:
    <<: *service
    image: prom/alertmanager:v0.28.1
    ports: ["127.0.0.1:9093:9093"]
    read_only: true
    volumes:
      - ../alertmanager:/etc/alertmanager:ro
      - alertmanager:/alertmanager

  grafana:
    <<: *service
    image: grafana/grafana:12.1.1
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in .env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/streamer/fleet.json
      PROMETHEUS_URL: http://prometheus:9090
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ../grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ../grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ../grafana/dashboards:/etc/grafana/dashboards/streamer:ro
      - grafana:/var/lib/grafana

volumes:
  mosquitto:
  streamer:
  prometheus:
  alertmanager:
  grafana:
