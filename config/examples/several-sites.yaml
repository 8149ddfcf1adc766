# Several sites behind one load balancer, each with its own rules.
listen: 0.0.0.0:8080
trusted_proxies: [192.0.2.7] # the load balancer

exempt:
  paths: [/api/] # robots.txt may close it, but no client of it is refused

policy:
  # A fake of a known crawler is slowed even where robots.txt lets it in.
  - { identity: impersonator, allowed: limit 10/min }
  # An assistant that fetches one page for a person is let through.
  - { purpose: ai-user, disallowed: allow }

sites:
  - name: shop
    hosts: [example.com, "*.example.com"]
    upstream: http://127.0.0.1:3000

  - name: docs
    hosts: [docs.example.org]
    upstream: http://127.0.0.1:4000
    robots: ../robots/no-ai-training.txt # also what /robots.txt serves

  - name: code
    hosts: [git.example.org]
    upstream: http://127.0.0.1:5000
    robots: ../robots/expensive-paths.txt
    mode: observe # count and log first; remove this line to enforce
