global: { scrape_interval: 5s, evaluation_interval: 5s }
rule_files: [/etc/prometheus/alerts.yaml]
scrape_configs:
  - job_name: robotgate
    static_configs: [{ targets: ["robotgate:9477"] }]
