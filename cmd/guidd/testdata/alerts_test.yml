rule_files: [../deploy/alerts.yml]
evaluation_interval: 10s
tests:
  - interval: 10s
    input_series:
      - {series: 'up{job="guidd"}', values: 1x25}
      - {series: guidd_ready, values: 1x5 0x5}
      - {series: guidd_renewal_failing, values: 0x5 1x5}
      - {series: 'guidd_http_requests_total{route="issue", code="503"}', values: 0x5 1x5}
      - {series: 'guidd_http_requests_total{route="readyz", code="503"}', values: 0+1x11}
      - {series: guidd_clock_rollbacks_total, values: 0x5 1x5}
      - {series: guidd_clock_forward_jumps_total, values: 0x11}
      - {series: guidd_clock_offset_seconds, values: 0x5 -3600x20}
    promql_expr_test:
      - expr: count(ALERTS)
        eval_time: 50s
        exp_samples: []
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 100s
        exp_samples: [{labels: "{}", value: 4}]
      - expr: count(ALERTS{alertstate="firing", alertname="GuiddClockOverruled"})
        eval_time: 200s
        exp_samples: [{labels: "{}", value: 1}]
  - name: crash loops
    interval: 1m
    input_series:
      - {series: 'up{job="guidd", instance="never up"}', values: 0x10}
      - {series: 'up{job="guidd", instance="up at each scrape"}', values: 1x10}
      - {series: 'process_start_time_seconds{job="guidd", instance="up at each scrape"}', values: 0+60x10}
      - {series: 'up{job="guidd", instance="restarted once"}', values: 1 1 1 1 1 1 1 1 1 1 0}
      - {series: 'process_start_time_seconds{job="guidd", instance="restarted once"}', values: 0x4 300x4}
      - {series: 'up{job="other"}', values: 0x10}
      - {series: 'process_start_time_seconds{job="other"}', values: 0+60x10}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="GuiddDown", instance="never up"}', value: 1}
          - {labels: '{alertname="GuiddRestarting", instance="up at each scrape"}', value: 1}
  - name: no process is ever discovered
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1x10}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples: [{labels: '{alertname="GuiddMissing"}', value: 1}]
