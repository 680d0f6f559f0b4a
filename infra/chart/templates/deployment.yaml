{{- $forwarder := eq .Values.mode "forwarder" }}
{{- $dashboard := include "reknit.servesDashboard" . }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "reknit.metadata" (list . .Release.Name) | nindent 2 }}
  namespace: {{ .Release.Namespace | quote }}
spec:
  replicas: {{ .Values.replicas }}
  # A pod is ready without the Lease, so the new one waits beside the old and takes over as that stops.
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  selector:
    matchLabels: {{- include "reknit.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "reknit.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- /* EKS reads the role only when a pod is created, so a new role must roll the pods. */}}
      {{- $role := empty .Values.aws.roleArn | ternary dict (dict "reknit.dev/role-arn" .Values.aws.roleArn) }}
      {{- with merge $role .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "reknit.podAccount" . | quote }}
      enableServiceLinks: false
      # Long enough to send what is waiting, and for a pass that has just begun to end.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: reknit
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            {{- if $forwarder }}
            - forward
            - {{ printf "--queue-url-prefix=%s" .Values.aws.queueUrlPrefix | quote }}
            {{- else }}
            - run
            - --lease={{ .Release.Namespace }}/{{ .Release.Name }}
            - --store
            - --keep-connections={{ int .Values.keepConnections }}
            {{- end }}
            {{- if $dashboard }}
            - "--listen=[{{ .Values.metrics.host }}]:{{ .Values.dashboard.port }}"
            - "--advertise=[$(POD_IP)]:{{ .Values.dashboard.port }}"
            {{- end }}
            {{- if .Values.dashboard.signIn.existingSecret }}
            - --sign-in=/etc/reknit-sign-in/sign-in.yaml
            {{- end }}
            {{- if .Values.alerts.existingSecret }}
            - --alerts=/etc/reknit/alerts.yaml
            {{- end }}
            {{- with .Values.site }}
            - --site={{ . }}
            {{- end }}
            {{- range .Values.namespaces }}
            - --namespace={{ . }}
            {{- end }}
            - --resync={{ .Values.resync }}
            - "--metrics-listen=[{{ .Values.metrics.host }}]:{{ .Values.metrics.port }}"
            - --output=json
          env:
            # The node's own role must never stand in for credentials that are missing.
            - { name: AWS_EC2_METADATA_DISABLED, value: "true" }
            {{- if $dashboard }}
            - { name: POD_IP, valueFrom: { fieldRef: { fieldPath: status.podIP } } }
            {{- end }}
            {{- with .Values.aws.region }}
            - { name: AWS_REGION, value: {{ quote . }} }
            {{- end }}
            {{- with $secret := .Values.aws.existingSecret }}
            {{- range list "AWS_ACCESS_KEY_ID" "AWS_SECRET_ACCESS_KEY" }}
            - name: {{ . }}
              valueFrom:
                secretKeyRef: { name: {{ quote $secret }}, key: {{ . }} }
            {{- end }}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - { name: metrics, containerPort: {{ .Values.metrics.port }} }
            {{- if $dashboard }}
            - { name: http, containerPort: {{ .Values.dashboard.port }} }
            {{- end }}
          startupProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            periodSeconds: 2
            timeoutSeconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
      {{- if or .Values.alerts.existingSecret .Values.dashboard.signIn.existingSecret }}
          volumeMounts:
            {{- if .Values.alerts.existingSecret }}
            - { name: sinks, mountPath: /etc/reknit, readOnly: true }
            {{- end }}
            {{- if .Values.dashboard.signIn.existingSecret }}
            - { name: sign-in, mountPath: /etc/reknit-sign-in, readOnly: true }
            {{- end }}
      volumes:
        {{- with .Values.alerts.existingSecret }}
        - name: sinks
          secret:
            secretName: {{ quote . }}
            items: [{ key: alerts.yaml, path: alerts.yaml }]
        {{- end }}
        {{- with .Values.dashboard.signIn.existingSecret }}
        - name: sign-in
          secret:
            secretName: {{ quote . }}
            items: [{ key: sign-in.yaml, path: sign-in.yaml }]
        {{- end }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {{- include "reknit.selector" . | nindent 14 }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $field, $value := pick .Values "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with $value }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
{{- if gt (int .Values.replicas) 1 }}
---
# A drain is when databases most need healing.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "reknit.metadata" (list . .Release.Name) | nindent 2 }}
  namespace: {{ .Release.Namespace | quote }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "reknit.selector" . | nindent 6 }}
{{- end }}
