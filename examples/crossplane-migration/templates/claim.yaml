{{- if .Values.old.enabled }}
{{- $stage := .Values.old.migrationStage | default "" }}
{{- if not (has $stage (list "" "Observe")) }}
{{- fail "old.migrationStage must be empty or Observe" }}
{{- end }}
{{- $spec := mergeOverwrite (deepCopy .Values.spec) .Values.old.spec }}
{{- if $stage }}
{{- $_ := set $spec "migrationStage" $stage }}
{{- end }}
apiVersion: {{ .Values.old.group }}/{{ .Values.version }}
kind: {{ .Values.kind }}
metadata:
  name: {{ .Values.name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  annotations:
    {{- include "keep" . | nindent 4 }}
spec:
  {{- toYaml $spec | nindent 2 }}
{{- end }}
