# A daemon with Prometheus and Grafana, for one machine. docs/deployment.md has the commands.
# Every port is published on loopback only, which is why nothing here has a token or a password.

x-clickodds: &clickodds
  image: clickodds
  build: {context: .., dockerfile: docker/Dockerfile}
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 2m  # Time for the last checkpoint of a large model.

services:
  clickodds:
    <<: *clickodds
    environment:
      CLICKODDS_ALLOW_UNAUTHENTICATED: "true"
      CLICKODDS_ALLOW_HOST: clickodds
      CLICKODDS_R: "10"
      CLICKODDS_MONITOR: device,position
    ports: ["127.0.0.1:7600:7600", "127.0.0.1:7601:7601"]
    volumes: ["clickodds:/var/lib/clickodds"]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/clickodds.json
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/dashboard.json:/etc/grafana/dashboards/clickodds.json:ro
      - ./grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/clickodds.yml:ro
      - ./grafana/datasources.yml:/etc/grafana/provisioning/datasources/clickodds.yml:ro

volumes:
  clickodds:
  prometheus:
