{{- $args := list "serve" "--events=0.0.0.0:7600" "--data-dir=/var/lib/clickodds/state" }}
{{- if .Values.kafka.brokers }}
{{- $args = append $args (print "--kafka-topic=" .Values.kafka.topic) }}
{{- end }}
{{- /* Not /readyz: a new model becomes ready only by being sent events. */}}
{{- $pod := dict "top" . "part" "learner" "args" $args "ready" "/healthz" -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}-learner
  labels: {{- include "clickodds.labels" $pod | nindent 4 }}
spec:
  replicas: 1
  podManagementPolicy: Parallel  # Otherwise a pod that cannot start holds up the change that mends it.
  serviceName: {{ .Release.Name }}-learner
  selector:
    matchLabels: {{- include "clickodds.labels" $pod | nindent 6 }}
  template: {{- include "clickodds.pod" $pod | nindent 4 }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ quote .Values.learner.storage }}}}
        {{- with .Values.learner.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-learner
  labels: {{- include "clickodds.labels" $pod | nindent 4 }}
spec:
  selector: {{- include "clickodds.labels" $pod | nindent 4 }}
  ports:
    - {name: events, port: 7600, targetPort: events}
    - {name: http, port: 7601, targetPort: http}
