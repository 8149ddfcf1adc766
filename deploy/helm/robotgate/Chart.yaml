apiVersion: v2
name: robotgate
description: A reverse proxy that makes a site's robots.txt binding
version: 0.1.0
appVersion: "0.1.0"
# The image has no shell, so it drains through the built-in preStop sleep.
kubeVersion: ">=1.30.0-0"
