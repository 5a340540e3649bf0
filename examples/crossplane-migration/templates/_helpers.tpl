{{/* The Job has work only while the new resources cannot write. */}}
{{- define "adopting" -}}
{{- if and .Values.old.enabled (has .Values.new.migrationStage (list "Paused" "Observe")) }}true{{ end -}}
{{- end }}

{{- define "job.name" -}}
{{- printf "adopt-%s-%s" (lower .Values.kind) .Values.name | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{/* The namespaced twin of a group, or of PLURAL.GROUP. */}}
{{- define "twin" -}}
{{- regexReplaceAll "([^.]+\\.[^.]+)$" . "m.${1}" -}}
{{- end }}

{{/* An RBAC rule from (list PLURAL.GROUP VERBS). */}}
{{- define "rule" -}}
{{- $parts := splitn "." 2 (first .) -}}
- apiGroups: [{{ $parts._1 | quote }}]
  resources: [{{ $parts._0 | quote }}]
  verbs: {{ last . | toJson }}
{{- end }}

{{/* Deleting a claim or an XR deletes its resources, so neither Argo CD nor Helm may do it. */}}
{{- define "keep" -}}
argocd.argoproj.io/sync-options: Prune=false,Delete=false
helm.sh/resource-policy: keep
{{- end }}
