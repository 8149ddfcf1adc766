# Beside a proxy that already serves the site. deploy/forward-auth has that proxy's half.
listen:
  - { address: 127.0.0.1:8082, forward_auth: nginx } # or traefik, caddy, envoy
trusted_proxies: [127.0.0.1] # the proxy that asks

sites:
  - upstream: http://127.0.0.1:3000 # used only to fetch robots.txt
