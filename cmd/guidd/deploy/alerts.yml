groups:
  - name: guidd
    rules:
      # A process that keeps exiting may never be scraped, so only the scrape job's name identifies it.
      # If your job is not called guidd, change the name in these three rules.
      - alert: GuiddDown
        expr: up{job="guidd"} == 0
        for: 1m
        annotations: {summary: "The process does not answer; if it keeps exiting, the last line of its log names the cause"}
      - alert: GuiddRestarting
        expr: changes(process_start_time_seconds{job="guidd"}[15m]) >= 3
        annotations: {summary: "The process keeps restarting; each crash keeps a worker from use for a window"}
      - alert: GuiddMissing
        expr: absent(up{job="guidd"})
        for: 5m
        annotations: {summary: "Prometheus finds no process to scrape in the job guidd"}
      - alert: GuiddNotReady
        expr: guidd_ready == 0
        for: 30s
        annotations: {summary: "The process cannot issue IDs; /readyz names the cause"}
      - alert: GuiddStoreUnreachable
        expr: guidd_renewal_failing == 1
        for: 20s
        annotations: {summary: "IDs stop when guidd_reservation_left_seconds reaches 0"}
      - alert: GuiddRefusingRequests
        expr: rate(guidd_http_requests_total{route="issue", code="503"}[5m]) > 0
        annotations: {summary: "Requests for IDs get 503; their error names the cause"}
      - alert: GuiddClockStepped
        expr: increase(guidd_clock_rollbacks_total[15m]) + increase(guidd_clock_forward_jumps_total[15m]) > 0
        annotations: {summary: "The host's clock has stepped; no ID was repeated"}
      - alert: GuiddClockOverruled
        expr: guidd_clock_offset_seconds != 0
        for: 2m # with no server, a step is followed after one minute
        annotations: {summary: "The host's clock is wrong, so IDs carry steady time. Mend it before guidd restarts, or its claim may be refused"}
