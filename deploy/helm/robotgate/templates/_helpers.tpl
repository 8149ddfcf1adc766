{{- define "robotgate.name" -}}
{{- contains "robotgate" .Release.Name | ternary .Release.Name (printf "%s-robotgate" .Release.Name) | trunc 56 | trimSuffix "-" -}}
{{- end -}}

{{- define "robotgate.selector" -}}
app.kubernetes.io/name: robotgate
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end -}}

{{- define "robotgate.secret" -}}
{{- .Values.existingSecret | default (include "robotgate.name" .) -}}
{{- end -}}

{{- define "robotgate.containerSecurity" -}}
runAsNonRoot: true
runAsUser: 65532
readOnlyRootFilesystem: true
allowPrivilegeEscalation: false
capabilities: { drop: [ALL] }
seccompProfile: { type: RuntimeDefault }
{{- end -}}
