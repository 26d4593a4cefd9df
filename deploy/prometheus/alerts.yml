groups:
  - name: briefrun
    rules:
      - alert: BriefrunDown
        expr: up{job="briefrun"} == 0
        for: 2m
        annotations:
          summary: The web server, Redis or the database does not answer.
      - alert: BriefrunRunFailed
        expr: increase(briefrun_runs_total{status="failed"}[15m]) > 0
        annotations:
          summary: A run of {{ $labels.workflow }} has failed.
      - alert: BriefrunQueueUnserved
        expr: briefrun_ready_steps > 0 and briefrun_workers == 0
        for: 2m
        annotations:
          summary: No worker serves the queue {{ $labels.queue }}.
      - alert: BriefrunQueueSlow
        expr: briefrun_oldest_ready_seconds > 600 and briefrun_workers > 0
        for: 5m
        annotations:
          summary: Steps wait over ten minutes in the queue {{ $labels.queue }}.
      - alert: BriefrunScheduleLate
        expr: briefrun_schedule_lag_seconds > 120
        annotations:
          summary: A tick is due, and no worker has fired it.
      - alert: BriefrunTriggerLate
        expr: briefrun_trigger_lag_seconds > 120
        annotations:
          summary: A delivery is due, and no worker has taken it.
      - alert: BriefrunDeliveryFailed
        expr: delta(briefrun_failed_deliveries[15m]) > 0
        annotations:
          summary: The trigger {{ $labels.trigger }} could not act on a delivery.
      - alert: BriefrunCheckpointsBehind
        expr: briefrun_checkpoint_lag_seconds > 30
        annotations:
          summary: The database lacks recent changes, which a loss of Redis would undo.
      - alert: BriefrunWorkersDying
        expr: sum(increase(briefrun_rescues_total[30m])) > 50
        annotations:
          summary: Many steps have lost their workers.
      - alert: BriefrunTokensSpent
        expr: sum by (workflow) (increase(briefrun_tokens_total[1h])) > 1e6
        annotations:
          summary: "{{ $labels.workflow }} has used a million tokens in an hour."
