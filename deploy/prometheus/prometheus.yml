# Any one server tells of the whole installation, so scrape one address, not each replica.
rule_files:
  - alerts.yml
scrape_configs:
  - job_name: briefrun
    authorization:
      credentials_file: /etc/prometheus/briefrun-read-token
    static_configs:
      - targets: ["127.0.0.1:8700"]
