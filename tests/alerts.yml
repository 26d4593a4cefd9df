# For `promtool test rules`: a quiet ten minutes, and then each kind of trouble.
rule_files: [../deploy/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="briefrun"}', values: 1x10 0x10}
      - {series: 'briefrun_runs_total{workflow="w",status="failed"}', values: 0x10 1x10}
      - {series: 'briefrun_ready_steps{queue="gpu"}', values: 0x10 3x10}
      - {series: 'briefrun_workers{queue="gpu"}', values: 0x20}
      - {series: 'briefrun_workers{queue="default"}', values: 2x20}
      - {series: 'briefrun_oldest_ready_seconds{queue="default"}', values: 5x10 700x10}
      - {series: briefrun_schedule_lag_seconds, values: 0x10 300x10}
      - {series: 'briefrun_rescues_total{workflow="w"}', values: 0x10 80x10}
      - {series: 'briefrun_tokens_total{workflow="w",kind="input"}', values: 0x10 2000000x10}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 10m, exp_samples: []}
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: "{}", value: 7}]
