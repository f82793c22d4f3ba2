rule_files: [../deploy/alerts.yml]
evaluation_interval: 10s
tests:
  - interval: 10s
    input_series:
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
