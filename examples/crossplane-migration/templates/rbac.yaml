{{- if include "adopting" . }}
{{- $name := include "job.name" . }}
{{- $clusterName := printf "%s:%s" .Release.Namespace $name }}
{{- $read := ternary (list "get") (list "get" "list") (empty .Values.job.composition) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
---
# The new side. Its managed resources are all that the Job may change.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
rules:
  {{- range .Values.job.managed }}
  {{- include "rule" (list (include "twin" .) (append $read "patch")) | nindent 2 }}
  {{- end }}
  {{- range .Values.job.providers }}
  {{- include "rule" (list (print "providerconfigs." (include "twin" .)) (list "get")) | nindent 2 }}
  {{- end }}
  {{- if not .Values.job.composition }}
  - apiGroups: {{ list .Values.old.group .Values.new.group | toJson }}
    resources: [{{ .Values.plural | quote }}]
    resourceNames: [{{ .Values.name | quote }}]
    verbs: ["get"]
  {{- range .Values.new.composites }}
  {{- include "rule" (list . (list "get")) | nindent 2 }}
  {{- end }}
  {{- end }}
  {{- with .Values.job.secrets }}
  - apiGroups: [""]
    resources: ["secrets"]
    resourceNames: {{ toJson . }}
    verbs: ["get"]
  {{- end }}
---
# The old side is cluster-scoped, and only read.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $clusterName | quote }}
rules:
  {{- range .Values.job.managed }}
  {{- include "rule" (list . $read) | nindent 2 }}
  {{- end }}
  {{- range .Values.job.providers }}
  {{- include "rule" (list (print "providerconfigs." .) (list "get")) | nindent 2 }}
  {{- include "rule" (list (print "clusterproviderconfigs." (include "twin" .)) (list "get")) | nindent 2 }}
  {{- end }}
  {{- if not .Values.job.composition }}
  {{- range .Values.old.composites }}
  {{- include "rule" (list . (list "get")) | nindent 2 }}
  {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $clusterName | quote }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $clusterName | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
