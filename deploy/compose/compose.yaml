# A sample site behind robotgate, with made-up crawler traffic and a live dashboard.
#   docker compose up --build, then http://localhost:3000
name: robotgate

services:
  robotgate:
    build: { context: ../.., dockerfile: deploy/Dockerfile }
    environment:
      ROBOTGATE_CONFIG: /etc/robotgate/robotgate.yaml
      ROBOTGATE_ADMIN_TOKEN: ${ROBOTGATE_ADMIN_TOKEN:-sample} # the status page's password
    volumes:
      - ./robotgate.yaml:/etc/robotgate/robotgate.yaml:ro
      - state:/var/lib/robotgate
    read_only: true
    cap_drop: [ALL]
    stop_grace_period: 30s
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:9477:9477"]
    depends_on: [site]

  site:
    image: nginx:1.28-alpine
    volumes: ["./site:/usr/share/nginx/html:ro"]

  # It shares robotgate's network, so loopback is the only address that needs trusting.
  traffic:
    image: curlimages/curl:8.11.1
    network_mode: service:robotgate
    entrypoint: [sh, /traffic.sh, "http://127.0.0.1:8080", "7200"]
    volumes: ["./traffic.sh:/traffic.sh:ro"]
    depends_on:
      robotgate: { condition: service_healthy }

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus/alerts.yaml:/etc/prometheus/alerts.yaml:ro
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/dashboards/dashboard.json
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ./grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/robotgate.yaml:ro
      - ../grafana:/etc/dashboards:ro
    ports: ["127.0.0.1:3000:3000"]

volumes:
  state:
