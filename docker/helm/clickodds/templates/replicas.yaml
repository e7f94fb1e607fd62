{{- $follow := printf "--follow=http://%s-learner:7601" .Release.Name }}
{{- $args := list "serve" "--events=127.0.0.1:7600" $follow }}
{{- $pod := dict "top" . "part" "replicas" "args" $args "ready" "/readyz" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-replicas
  labels: {{- include "clickodds.labels" $pod | nindent 4 }}
spec:
  replicas: {{ .Values.replicas.count }}
  # An old replica may have the only warm model, so it stays until a new one is ready.
  strategy: {rollingUpdate: {maxUnavailable: 0}}
  selector:
    matchLabels: {{- include "clickodds.labels" $pod | nindent 6 }}
  template: {{- include "clickodds.pod" $pod | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-replicas
  labels: {{- include "clickodds.labels" $pod | nindent 4 }}
spec:
  selector: {{- include "clickodds.labels" $pod | nindent 4 }}
  ports:
    - {name: http, port: 7601, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ .Release.Name }}-replicas
  labels: {{- include "clickodds.labels" $pod | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "clickodds.labels" $pod | nindent 6 }}
