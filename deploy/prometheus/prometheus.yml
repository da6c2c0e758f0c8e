# Add the job and the rule file to your own configuration. docs/dashboards.md explains both.
rule_files:
  - rules.yml

scrape_configs:
  - job_name: lagwise-events
    metrics_path: /v1/batch/events
    params:
      source: [prometheus]
      range: [1d]
      step: [1m]
      format: [prometheus]
    scrape_interval: 1m
    # The gauges keep the job and instance of the series that they are about.
    honor_labels: true
    # Where LAGWISE_API_KEYS is set:
    # authorization:
    #   credentials_file: /etc/prometheus/lagwise-key
    static_configs:
      # One entry for each query. `check` tells their gauges apart, so give each its own.
      # The window of rate must hold two samples: make it and step longer if you scrape less often than every 30 s.
      - targets: ["localhost:8000"]
        labels:
          check: requests
          __param_query: sum by (job, instance) (rate(prometheus_http_requests_total[1m]))
