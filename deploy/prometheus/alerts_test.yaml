# promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]

tests:
  - name: a healthy gateway with one short burst of failures alerts nobody
    interval: 15s
    input_series:
      - { series: 'up{job="mainstay", instance="a"}', values: 1+0x80 }
      - { series: 'mainstay_requests_total{outcome="OK"}', values: 0+100x80 }
      - { series: 'mainstay_requests_total{outcome="DEGRADED"}', values: 0+1x80 }
      - { series: 'mainstay_core_failures_total{service="catalog"}', values: 0+0x9 5+0x70 }
      - { series: 'mainstay_unfinished_writes{instance="a", status="UNKNOWN"}', values: 0+0x80 }
      - { series: 'mainstay_unfinished_writes{instance="a", status="QUEUED"}', values: 900-10x80 }
    promql_expr_test:
      - { expr: 'max_over_time(ALERTS{alertstate="firing"}[20m])', eval_time: 20m, exp_samples: [] }

  - name: a lasting outage fires each alert
    interval: 15s
    input_series:
      - { series: 'up{job="mainstay", instance="a"}', values: 1+0x1000 }
      - { series: 'up{job="mainstay", instance="b"}', values: 1+0x1000 }
      - { series: 'mainstay_requests_total{outcome="OK"}', values: 0+90x1000 }
      - { series: 'mainstay_requests_total{outcome="DEGRADED"}', values: 0+10x1000 }
      - { series: 'mainstay_refusals_total{code="OVERLOADED"}', values: 0+1x1000 }
      - { series: 'mainstay_core_failures_total{service="catalog"}', values: 0+1x1000 }
      - { series: 'mainstay_breaker_open{service="reviews", core="false"}', values: 1+0x1000 }
      - { series: 'mainstay_switched_off{target="search"}', values: 1+0x1000 }
      - { series: 'mainstay_unfinished_writes{instance="a", status="UNKNOWN"}', values: 2+0x1000 }
      - { series: 'mainstay_unfinished_writes{instance="a", status="QUEUED"}', values: 0+5x1000 }
    promql_expr_test:
      - expr: sum by (alertname, service, target, instance) (ALERTS{alertstate="firing"})
        eval_time: 4h5m
        exp_samples:
          - { labels: '{alertname="MainstayCoreDataFailing", service="catalog"}', value: 1 }
          - { labels: '{alertname="MainstayOverloaded"}', value: 1 }
          - { labels: '{alertname="MainstayPagesDegraded"}', value: 1 }
          - { labels: '{alertname="MainstayBreakerOpen", service="reviews"}', value: 1 }
          - { labels: '{alertname="MainstayUnknownWrites"}', value: 1 }
          - { labels: '{alertname="MainstayQueueGrowing"}', value: 1 }
          - { labels: '{alertname="MainstayStoreDown", instance="b"}', value: 1 }
          - { labels: '{alertname="MainstayLeftSwitchedOff", target="search"}', value: 1 }
    alert_rule_test:
      - alertname: MainstayPagesDegraded
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: 10% of responses lack some data.
              description: The dashboard on the admin port names the services and the operations.

  - name: the last gateway stops answering
    interval: 15s
    input_series:
      - { series: 'up{job="mainstay", instance="a"}', values: 0+0x20 }
    promql_expr_test:
      - expr: sum by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: [{ labels: '{alertname="MainstayDown"}', value: 1 }]
