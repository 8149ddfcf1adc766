# Alone on ports 80 and 443, with certificates from Let's Encrypt and two origins.
listen:
  - "[::]:80"
  - { address: "[::]:443", tls: true }
trusted_proxies: [] # clients connect directly
state_dir: /var/lib/robotgate
acme: { email: admin@example.com }

sites:
  - hosts: [example.com, www.example.com]
    upstream: [http://app-1:3000, http://app-2:3000]
    health_check: /healthz
    tls: acme
    redirect_http: true
    robots_tag:
      - { path: /*.pdf$, value: noindex }
