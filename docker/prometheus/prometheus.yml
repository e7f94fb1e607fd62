global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: clickodds
    static_configs:
      - targets: ["clickodds:7601"]
    # These names have addresses only while the compose file's kafka profile runs.
    dns_sd_configs:
      - names: [join, learner, replica]
        type: A
        port: 7601
