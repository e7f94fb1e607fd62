{{- define "clickodds.release" -}}
app.kubernetes.io/name: clickodds
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* The rest take the chart's context as `top`, and learner, replicas or join as `part`. */}}

{{- define "clickodds.labels" -}}
{{ include "clickodds.release" .top }}
app.kubernetes.io/component: {{ .part }}
{{- end }}

{{/* A pod template. It also takes the program's `args`, and the path that says it is `ready`. */}}
{{- define "clickodds.pod" -}}
{{- $values := .top.Values }}
{{- $own := get $values .part }}
{{- $tokens := required "Set tokenSecret to a Secret with the keys admin, send and query" $values.tokenSecret }}
{{- $usesKafka := and $values.kafka.brokers (ne .part "replicas") }}
{{- $kafkaSecret := and $usesKafka $values.kafka.settingsSecret -}}
metadata:
  labels: {{- include "clickodds.labels" . | nindent 4 }}
  annotations:
    checksum/config: {{ sha256sum $own.config | quote }}  # So that a change restarts the pod.
spec:
  automountServiceAccountToken: false
  enableServiceLinks: false  # Their variables could be taken for flags.
  terminationGracePeriodSeconds: 120  # Time for the last checkpoint of a large model.
  imagePullSecrets: {{ toJson $values.imagePullSecrets }}
  securityContext:
    runAsNonRoot: true
    runAsUser: 7600
    runAsGroup: 7600
    fsGroup: 7600
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile: {type: RuntimeDefault}
  topologySpreadConstraints:
    - topologyKey: kubernetes.io/hostname
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels: {{- include "clickodds.labels" . | nindent 10 }}
  containers:
    - name: clickodds
      image: {{ required "Set image to one that you have built from docker/Dockerfile" $values.image | quote }}
      args:
        {{- toYaml .args | nindent 8 }}
        - --config=/etc/clickodds/{{ .part }}.toml
        - --http=0.0.0.0:7601
        {{- if $usesKafka }}
        - {{ print "--kafka-brokers=" $values.kafka.brokers | quote }}
        {{- end }}
        {{- if $kafkaSecret }}
        - --kafka-config=/etc/kafka/client.properties
        {{- end }}
      env:
        - {name: TMPDIR, value: /var/lib/clickodds}
        {{- range list "admin" "send" "query" }}
        - name: CLICKODDS_{{ upper . }}_TOKEN
          valueFrom: {secretKeyRef: {name: {{ quote $tokens }}, key: {{ . }}}}
        {{- end }}
        {{- if eq .part "replicas" }}
        - name: CLICKODDS_FOLLOW_TOKEN
          valueFrom: {secretKeyRef: {name: {{ quote $tokens }}, key: query}}
        {{- end }}
      ports:
        - {name: http, containerPort: 7601}
        {{- if eq .part "learner" }}
        - {name: events, containerPort: 7600}
        {{- end }}
      livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5, failureThreshold: 6}
      readinessProbe: {httpGet: {path: {{ .ready }}, port: http}, timeoutSeconds: 5, periodSeconds: 5}
      {{- if eq .part "replicas" }}
      # It answers until the Service has stopped sending it queries.
      lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}
      {{- end }}
      resources: {{ toJson $own.resources }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: data, mountPath: /var/lib/clickodds}
        - {name: config, mountPath: /etc/clickodds, readOnly: true}
        {{- if $kafkaSecret }}
        - {name: kafka, mountPath: /etc/kafka, readOnly: true}
        {{- end }}
  volumes:
    - {name: config, configMap: {name: {{ .top.Release.Name }}-config}}
    {{- if ne .part "learner" }}
    - {name: data, emptyDir: {}}
    {{- end }}
    {{- if $kafkaSecret }}
    - {name: kafka, secret: {secretName: {{ quote $kafkaSecret }}}}
    {{- end }}
{{- end }}
