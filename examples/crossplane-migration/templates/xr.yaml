{{- $stage := .Values.new.migrationStage | default "" }}
{{- if not (has $stage (list "Paused" "Observe" "Update" "Manage")) }}
{{- fail "new.migrationStage must be Paused, Observe, Update or Manage" }}
{{- end }}
{{- if and .Values.old.enabled (eq $stage "Update") (ne (.Values.old.migrationStage | default "") "Observe") }}
{{- fail "Both sides would write. Deploy old.migrationStage: Observe before new.migrationStage: Update" }}
{{- end }}
{{- if and .Values.old.enabled (eq $stage "Manage") }}
{{- fail "Manage is the last stage. Deploy old.enabled: false, and delete the claim, before it" }}
{{- end }}
apiVersion: {{ .Values.new.group }}/{{ .Values.version }}
kind: {{ .Values.kind }}
metadata:
  name: {{ .Values.name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  annotations:
    {{- include "keep" . | nindent 4 }}
spec:
  {{- mergeOverwrite (deepCopy .Values.spec) .Values.new.spec (dict "migrationStage" $stage) | toYaml | nindent 2 }}
