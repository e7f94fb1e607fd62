apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-config
  labels: {{- include "clickodds.release" . | nindent 4 }}
data:
  learner.toml: {{ toJson .Values.learner.config }}
  replicas.toml: {{ toJson .Values.replicas.config }}
  join.toml: {{ toJson .Values.join.config }}
