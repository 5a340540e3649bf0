{{- if include "adopting" . }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "job.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  annotations:
    argocd.argoproj.io/hook: PostSync
    argocd.argoproj.io/hook-delete-policy: BeforeHookCreation
spec:
  # The first attempt may come before the XR has composed its resources.
  backoffLimit: 4
  template:
    spec:
      serviceAccountName: {{ include "job.name" . }}
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: adopt
          image: {{ .Values.job.image | quote }}
          args:
            - crossplane
            - adopt
            - --namespace={{ .Release.Namespace }}
            - --old-domain={{ .Values.old.group }}
            - --new-domain={{ .Values.new.group }}
            {{- if .Values.job.composition }}
            - --composition={{ .Values.job.composition }}
            - --id={{ .Values.name }}
            {{- range .Values.job.managed }}
            - --kind={{ . }}
            {{- end }}
            {{- else }}
            - --claim={{ .Values.kind }}/{{ .Values.name }}
            {{- end }}
            {{- if eq .Values.new.migrationStage "Observe" }}
            - --wait
            - --timeout={{ .Values.job.timeout }}
            {{- end }}
            {{- range .Values.job.extraArgs }}
            - {{ quote . }}
            {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
{{- end }}
