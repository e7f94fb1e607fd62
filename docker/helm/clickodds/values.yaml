# docs/deployment.md describes the chart. Each `config` is a TOML file of that process's flags.

# Required: an image that you have built from docker/Dockerfile, with its registry and tag.
image: ""
imagePullSecrets: []

# Required: a Secret with a token under each of the keys admin, send and query.
tokenSecret: ""

kafka:
  brokers: ""  # With these, the learner also reads `topic`.
  topic: events
  # A Secret whose key client.properties has librdkafka's settings, such as a password.
  settingsSecret: ""

learner:
  config: ""
  storage: 20Gi
  storageClass: ""  # Empty for the cluster's default.
  resources:
    requests: {cpu: "2", memory: 2Gi}
    limits: {memory: 2Gi}

# They follow the learner over HTTP, and answer the queries.
replicas:
  count: 2
  config: ""
  resources:
    requests: {cpu: "1", memory: 1Gi}
    limits: {memory: 1Gi}

# Join workers read impressions and clicks from the topic `from`, and write to the learner's topic.
join:
  count: 0
  from: raw
  config: |
    join-window = "10m"
  resources:
    requests: {cpu: "1", memory: 1Gi}
    limits: {memory: 1Gi}

# A PodMonitor and the alerts, for the Prometheus Operator.
monitoring:
  enabled: false
  labels: {}  # Those by which your Prometheus selects them.
