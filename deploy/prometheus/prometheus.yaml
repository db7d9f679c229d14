# Merge this into your own Prometheus's settings. The alerts and the dashboard expect the job's name.
rule_files: [alerts.yaml]

scrape_configs:
  - job_name: mainstay
    scrape_interval: 15s
    authorization:
      credentials_file: admin-token # holds admin.token
    dns_sd_configs:
      - { names: [mainstay-admin.default.svc.cluster.local], type: A, port: 9090 }
