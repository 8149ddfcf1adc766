# For Traefik's file provider. robotgate's listener needs `forward_auth: traefik`.
# Traefik fails closed: 500 while robotgate is down.
http:
  middlewares:
    robotgate:
      chain:
        middlewares: [robotgate-clear, robotgate-ask]
    # With trustForwardHeader, a visitor's own values would be passed on, and judged.
    robotgate-clear:
      headers:
        customRequestHeaders:
          X-Forwarded-Uri: ""
          X-Forwarded-Method: ""
          X-Forwarded-Host: ""
    robotgate-ask:
      forwardAuth:
        address: http://127.0.0.1:8082
        trustForwardHeader: true # keeps the client's address when a CDN is in front
        authResponseHeaders: [X-Robotgate-Agent, X-Robotgate-Identity]

  routers:
    site:
      rule: PathPrefix(`/`)
      middlewares: [robotgate]
      service: site

  services:
    site:
      loadBalancer:
        servers:
          - url: http://127.0.0.1:3000
