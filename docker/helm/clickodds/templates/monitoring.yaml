{{- if .Values.monitoring.enabled }}
{{- $labels := merge (include "clickodds.release" . | fromYaml) .Values.monitoring.labels -}}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{ toJson $labels }}
spec:
  jobLabel: app.kubernetes.io/name  # The alerts expect the job clickodds.
  selector:
    matchLabels: {{- include "clickodds.release" . | nindent 6 }}
  podMetricsEndpoints:
    - {port: http, interval: 15s}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{ toJson $labels }}
spec: {{- .Files.Get "alerts.yml" | nindent 2 }}
{{- end }}
