# A daemon with Prometheus and Grafana, for one machine. docs/deployment.md has the commands.
# Every port is published on loopback only, which is why nothing here has a token or a password.

x-clickodds: &clickodds
  image: clickodds
  pull_policy: never
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 2m  # Time for the last checkpoint of a large model.

services:
  clickodds:
    <<: *clickodds
    # Only this service builds the image. Compose runs builds side by side, and two of one tag clash.
    build: {context: .., dockerfile: docker/Dockerfile}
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

  # With --profile kafka: a second model, learned from a topic and served by two replicas. Two join
  # workers add to that topic what they make of the impressions and clicks in another.

  kafka:
    profiles: [kafka]
    image: apache/kafka:4.1.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
    volumes: ["kafka:/var/lib/kafka/data"]

  topic:
    profiles: [kafka]
    image: apache/kafka:4.1.0
    depends_on: [kafka]
    restart: on-failure  # Until the broker is up.
    command:
      - sh
      - -ec
      - >-
        for topic in raw events; do /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:9092
        --create --if-not-exists --topic $$topic --partitions 4; done

  join:
    <<: *clickodds
    profiles: [kafka]
    depends_on: [kafka]
    deploy: {replicas: 2}
    command: [join]
    environment:
      CLICKODDS_ALLOW_UNAUTHENTICATED: "true"
      CLICKODDS_KAFKA_BROKERS: kafka:9092
      CLICKODDS_FROM: raw
      CLICKODDS_TO: events
      CLICKODDS_JOIN_WINDOW: 10m
      TMPDIR: /var/lib/clickodds  # The image's volume. Nothing in it has to outlast a worker.

  learner:
    <<: *clickodds
    profiles: [kafka]
    depends_on: [kafka]
    restart: "no"  # One that has been fenced would take the topic back.
    environment:
      CLICKODDS_ALLOW_UNAUTHENTICATED: "true"
      CLICKODDS_KAFKA_BROKERS: kafka:9092
      CLICKODDS_KAFKA_TOPIC: events
      CLICKODDS_KAFKA_MODEL_TOPIC: model
      CLICKODDS_R: "10"
    ports: ["127.0.0.1:7611:7601"]
    volumes: ["learner:/var/lib/clickodds"]

  replica:
    <<: *clickodds
    profiles: [kafka]
    depends_on: [kafka]
    deploy: {replicas: 2}
    command: [serve, --replica]
    environment:
      CLICKODDS_ALLOW_UNAUTHENTICATED: "true"
      CLICKODDS_ALLOW_HOST: replica
      CLICKODDS_KAFKA_BROKERS: kafka:9092
      CLICKODDS_KAFKA_MODEL_TOPIC: model
    ports: ["127.0.0.1:7621-7622:7601"]

volumes:
  clickodds:
  kafka:
  learner:
  prometheus:
