groups:
  - name: lagwise
    rules:
      # One ordinary value in 400 is outside its limits, so the alert waits for three in a row.
      # A steady rate has limits so narrow that scrape jitter passes them, so it also asks for a change of 1%.
      - alert: LagwiseAnomalous
        expr: lagwise_anomalous == 1 and abs(lagwise_value - lagwise_expected) > 0.01 * abs(lagwise_expected)
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.check }} is outside its expected range"

      # A series that was retired on purpose stays in the range for a day, so this lasts only an hour.
      - alert: LagwiseStale
        expr: lagwise_stale == 1 and time() - lagwise_last_timestamp_seconds < 3600
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "A series of {{ $labels.check }} has stopped reporting"

      - alert: LagwiseUnanswered
        expr: lagwise_problem == 1
        for: 30m
        labels:
          severity: info
        annotations:
          summary: "A series of {{ $labels.check }} cannot be judged: {{ $labels.problem }}"

      # Without this, a failed scrape would look like a quiet day.
      - alert: LagwiseScrapeFailing
        expr: up{job="lagwise-events"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.check }} is not being checked"
          description: Lagwise or its source is down, or the query is wrong or matches nothing. Open the target's URL to see which.
