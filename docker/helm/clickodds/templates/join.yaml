{{- if int .Values.join.count }}
{{- $_ := required "Join workers need kafka.brokers" .Values.kafka.brokers }}
{{- $args := list "join" (print "--from=" .Values.join.from) (print "--to=" .Values.kafka.topic) }}
{{- $pod := dict "top" . "part" "join" "args" $args "ready" "/readyz" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-join
  labels: {{- include "clickodds.labels" $pod | nindent 4 }}
spec:
  replicas: {{ .Values.join.count }}
  selector:
    matchLabels: {{- include "clickodds.labels" $pod | nindent 6 }}
  template: {{- include "clickodds.pod" $pod | nindent 4 }}
{{- end }}
