apiVersion: 1
providers:
  - { name: robotgate, type: file, options: { path: /etc/dashboards } }
