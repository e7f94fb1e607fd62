apiVersion: 1
providers:
  - name: clickodds
    options: {path: /etc/grafana/dashboards}
