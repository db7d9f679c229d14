groups:
  - name: mainstay
    rules:
      - alert: MainstayDown
        expr: absent(up{job="mainstay"} == 1)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "No gateway answers its scrape."
          description: "Check the pods, and that Prometheus has the admin token."

      - alert: MainstayCoreDataFailing
        expr: sum by (service) (rate(mainstay_core_failures_total[1m])) > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "Core calls to {{ $labels.service }} are failing, so pages are."
          description: "The gateway's log has each cause. See docs/operating.md."

      - alert: MainstayOverloaded
        expr: sum(rate(mainstay_refusals_total{code="OVERLOADED"}[1m])) > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The gateway is refusing requests for lack of capacity."
          description: "Add instances. See docs/production.md#sizing."

      - alert: MainstayPagesDegraded
        expr: sum(rate(mainstay_requests_total{outcome="DEGRADED"}[5m])) / sum(rate(mainstay_requests_total[5m])) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of responses lack some data."
          description: "The dashboard on the admin port names the services and the operations."

      - alert: MainstayBreakerOpen
        expr: max by (service) (mainstay_breaker_open) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "A breaker of {{ $labels.service }} has been open for 5 minutes."
          description: "See docs/resilience.md#breakers."

      - alert: MainstayUnknownWrites
        expr: max(mainstay_unfinished_writes{status="UNKNOWN"}) > 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "Writes with an unknown outcome need a person: {{ $value }}."
          description: "See docs/writes.md#settling-unknown-writes."

      - alert: MainstayQueueGrowing
        expr: max(mainstay_unfinished_writes{status="QUEUED"}) > 100 and max(deriv(mainstay_unfinished_writes{status="QUEUED"}[10m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Queued writes arrive faster than they are sent."
          description: "See docs/writes.md#the-queue."

      - alert: MainstayStoreDown
        expr: up{job="mainstay"} == 1 unless on (instance) mainstay_unfinished_writes
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot read its store, so keyed writes fail."
          description: "Check PostgreSQL. See docs/writes.md#the-store."

      - alert: MainstayLeftSwitchedOff
        expr: max by (target) (mainstay_switched_off) == 1
        for: 4h
        labels: { severity: info }
        annotations:
          summary: "{{ $labels.target }} has been switched off for 4 hours."
          description: "If its outage is over, switch it on."
