{{- if not .Values.existingSecret }}
{{- $before := (lookup "v1" "Secret" .Release.Namespace (include "robotgate.name" .)).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "robotgate.name" . }}
data:
  {{- range list "challenge-secret" "admin-token" "store-password" }}
  {{ . }}: {{ get $before . | default (randAlphaNum 40 | b64enc) }}
  {{- end }}
{{- end }}
