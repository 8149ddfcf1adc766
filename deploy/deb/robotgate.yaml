# Set your origin, then: systemctl enable --now robotgate
# Changes apply within two seconds. The keys are in /usr/share/doc/robotgate/configuration.md.
listen: 0.0.0.0:8080

sites:
  - upstream: http://127.0.0.1:3000
