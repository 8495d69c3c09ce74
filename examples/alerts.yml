# Prometheus alert rules for streamgauge. They assume a scrape job named "streamgauge".
# Adapt the thresholds and durations to the rate of your feed.
groups:
  - name: streamgauge
    rules:
      - alert: StreamgaugeDown
        expr: up{job="streamgauge"} == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} does not answer, so its feed is not monitored."

      - alert: StreamgaugeIncidentOpen
        expr: streamgauge_open_incidents > 0
        labels:
          severity: warning
        annotations:
          summary: "Open incidents on {{ $labels.instance }}: {{ $value }}."

      # An incident can open and close between two scrapes. The counter still shows it.
      - alert: StreamgaugeEvent
        expr: increase(streamgauge_events_total[10m]) > 0
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.instance }} reported an event of kind {{ $labels.kind }}."

      # A group's counter appears with its first event, which increase() alone would miss.
      - alert: StreamgaugeGroupEvent
        expr: >
          increase(streamgauge_group_events_total[10m]) > 0
          or (streamgauge_group_events_total unless streamgauge_group_events_total offset 10m)
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} reported an event in {{ $labels.group }}."

      - alert: StreamgaugeNoRows
        expr: increase(streamgauge_rows_total[10m]) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has processed no row for 10 minutes."

      - alert: StreamgaugeLagGrowing
        expr: streamgauge_lag_messages > 10000 and deriv(streamgauge_lag_messages[10m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} is {{ $value }} messages behind, and the lag is growing."

      - alert: StreamgaugeBadRows
        expr: rate(streamgauge_bad_rows_total[10m]) > 0.01 * rate(streamgauge_rows_total[10m])
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "More than 1% of the rows of {{ $labels.instance }} are malformed."

      - alert: StreamgaugeDeliveryFailing
        expr: min_over_time(streamgauge_undelivered_events[5m]) > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} cannot deliver to its webhook or its output topic."

      - alert: StreamgaugeCheckpointStale
        expr: streamgauge_last_row_timestamp_seconds - streamgauge_last_checkpoint_timestamp_seconds > 300
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} has not saved its checkpoint for 5 minutes of rows."

      - alert: StreamgaugeSlow
        expr: histogram_quantile(0.99, rate(streamgauge_latency_seconds_bucket[10m])) > 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The 99th percentile of {{ $labels.operation }} on {{ $labels.instance }} exceeds 1 s."
