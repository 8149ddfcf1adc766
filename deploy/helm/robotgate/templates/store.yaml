{{- if .Values.store.enabled }}
{{- $name := printf "%s-store" (include "robotgate.name" .) }}
{{- $labels := dict "app.kubernetes.io/name" "robotgate-store" "app.kubernetes.io/instance" .Release.Name | toJson }}
# It keeps nothing on disk: replicas fall back on their own budgets while it restarts.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
spec:
  selector:
    matchLabels: {{ $labels }}
  template:
    metadata:
      labels: {{ $labels }}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: valkey
          image: {{ .Values.store.image }}
          command: [valkey-server, --save, "", --maxmemory, 128mb, --maxmemory-policy, volatile-ttl, --requirepass, $(PASSWORD)]
          env:
            - name: PASSWORD
              valueFrom: { secretKeyRef: { name: {{ include "robotgate.secret" . }}, key: store-password } }
          securityContext: {{- include "robotgate.containerSecurity" . | nindent 12 }}
          resources: { requests: { cpu: 50m, memory: 32Mi }, limits: { memory: 256Mi } }
          readinessProbe: { tcpSocket: { port: 6379 } }
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
spec:
  selector: {{ $labels }}
  ports:
    - { name: redis, port: 6379 }
{{- end }}
