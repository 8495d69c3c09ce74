# Input of `promtool test rules`. The instance "healthy" must raise no alert.
rule_files:
  - ../../../examples/alerts.yml
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="streamgauge",instance="healthy"}', values: 1x30}
      - {series: 'streamgauge_open_incidents{instance="healthy"}', values: 1 0x29}
      - {series: 'streamgauge_events_total{instance="healthy",kind="level"}', values: 1x30}
      - {series: 'streamgauge_group_events_total{instance="healthy",group="a"}', values: 1x30}
      - {series: 'streamgauge_rows_total{instance="healthy"}', values: 0+1000x30}
      - {series: 'streamgauge_bad_rows_total{instance="healthy"}', values: 0+1x30}
      - {series: 'streamgauge_lag_messages{instance="healthy"}', values: 90000-1000x30}
      - {series: 'streamgauge_undelivered_events{instance="healthy"}', values: 0x28 1 1}
      - {series: 'streamgauge_last_row_timestamp_seconds{instance="healthy"}', values: 5+60x30}
      - {series: 'streamgauge_last_checkpoint_timestamp_seconds{instance="healthy"}', values: 0+60x30}
      - {series: 'streamgauge_latency_seconds_bucket{instance="healthy",le="0.25"}', values: 0+9x30}
      - {series: 'streamgauge_latency_seconds_bucket{instance="healthy",le="+Inf"}', values: 0+9x30}

      - {series: 'up{job="streamgauge",instance="down"}', values: 1x20 0x9}
      - {series: 'streamgauge_open_incidents{instance="drift"}', values: 0x25 2x4}
      - {series: 'streamgauge_events_total{instance="drift",kind="level"}', values: 0x25 1x4}
      - {series: 'streamgauge_group_events_total{instance="drift",group="a"}', values: _x25 1x5}
      - {series: 'streamgauge_rows_total{instance="idle"}', values: 0+1000x10 10000x19}
      - {series: 'streamgauge_rows_total{instance="malformed"}', values: 0+1000x30}
      - {series: 'streamgauge_bad_rows_total{instance="malformed"}', values: 0+20x30}
      - {series: 'streamgauge_lag_messages{instance="behind"}', values: 0+1000x30}
      - {series: 'streamgauge_undelivered_events{instance="webhook"}', values: 0x15 1x14}
      - {series: 'streamgauge_last_row_timestamp_seconds{instance="disk"}', values: 0+60x30}
      - {series: 'streamgauge_last_checkpoint_timestamp_seconds{instance="disk"}', values: 0x30}
      - {series: 'streamgauge_latency_seconds_bucket{instance="slow",le="1.0"}', values: 0+5x30}
      - {series: 'streamgauge_latency_seconds_bucket{instance="slow",le="2.5"}', values: 0+9x30}
      - {series: 'streamgauge_latency_seconds_bucket{instance="slow",le="+Inf"}', values: 0+9x30}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="StreamgaugeDown",instance="down"}', value: 1}
          - {labels: '{alertname="StreamgaugeIncidentOpen",instance="drift"}', value: 1}
          - {labels: '{alertname="StreamgaugeEvent",instance="drift"}', value: 1}
          - {labels: '{alertname="StreamgaugeGroupEvent",instance="drift"}', value: 1}
          - {labels: '{alertname="StreamgaugeNoRows",instance="idle"}', value: 1}
          - {labels: '{alertname="StreamgaugeBadRows",instance="malformed"}', value: 1}
          - {labels: '{alertname="StreamgaugeLagGrowing",instance="behind"}', value: 1}
          - {labels: '{alertname="StreamgaugeDeliveryFailing",instance="webhook"}', value: 1}
          - {labels: '{alertname="StreamgaugeCheckpointStale",instance="disk"}', value: 1}
          - {labels: '{alertname="StreamgaugeSlow",instance="slow"}', value: 1}
