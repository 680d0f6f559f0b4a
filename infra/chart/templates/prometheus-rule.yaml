{{- with .Values.metrics.serviceMonitor }}
{{- if and .enabled ($.Capabilities.APIVersions.Has "monitoring.coreos.com/v1/PrometheusRule") }}
# Reknit cannot page for its own absence.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $.Release.Name | quote }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- merge (include "reknit.labels" $ | fromYaml) .labels | toYaml | nindent 4 }}
spec:
  groups:
    - name: reknit
      rules:
        - alert: ReknitDown
          expr: absent(reknit_forwarder_healthy{namespace="{{ $.Release.Namespace }}", job="{{ $.Release.Name }}-metrics"} == 1)
          for: 2m
          labels:
            severity: critical
            namespace: {{ $.Release.Namespace | quote }}
          annotations:
            summary: No pod of {{ $.Release.Namespace }}/{{ $.Release.Name }} is watching, so a database's fault may go unhealed and untold.
{{- end }}
{{- end }}
