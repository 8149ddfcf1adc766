{{- if gt (int .Values.replicas) 1 }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "robotgate.name" . }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "robotgate.selector" . | nindent 6 }}
{{- end }}
