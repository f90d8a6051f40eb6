# Alert rules for Prometheus, which scrapes each broker's admin port in a job whose name starts with "varve", one a cluster.
# docs/operations.md says what to do for each. To check them: promtool test rules deploy/alerts.test.yaml
groups:
  - name: varve
    rules:
      - alert: VarveDown
        expr: up{job=~"varve.*"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The broker does not answer a scrape. Its /ready says why, if the process lives.
      - alert: VarveRestarting
        expr: changes(varve_process_start_time_seconds[30m]) > 2
        labels: { severity: warning }
        annotations:
          summary: The broker has restarted three times or more in 30 minutes.
      - alert: VarveWritesRefused
        expr: varve_writes_refused == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: Producers are refused. The cause is the {{ $labels.cause }}.
      - alert: VarveTailFull
        expr: varve_tail_bytes / varve_tail_limit_bytes > 0.8
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Sealing is behind. Producers get timeouts once the journal is full.
      - alert: VarveArchiveBehind
        expr: varve_backlog_age_seconds > 2 * varve_segment_age_limit_seconds + 300
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Records have waited {{ $value | humanizeDuration }} for the archive.
      - alert: VarveArchiveFailing
        expr: sum without (call) (increase(varve_archive_request_failures_total[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Calls to the archive keep failing.
      - alert: VarveDamageFound
        expr: increase(varve_damage_found_total[1h]) > 0
        labels: { severity: critical }
        annotations:
          summary: 'A segment is damaged or lost. It was found by: {{ $labels.by }}.'
      - alert: VarveTaskFailing
        expr: increase(varve_task_failures_total[5m]) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'Background work keeps failing: {{ $labels.task }}.'
      - alert: VarveDiskLow
        expr: varve_disk_free_bytes / varve_disk_size_bytes < 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Less than a tenth of the data directory's disk is free.
      - alert: VarveSyncSlow
        expr: histogram_quantile(0.99, rate(varve_journal_sync_seconds_bucket[5m])) > 0.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: One in a hundred writes to the journal takes over half a second.
      - alert: VarveOverloaded
        expr: rate(varve_event_loop_busy_seconds_total[5m]) > 0.95
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The thread that serves clients has no time to spare.
      - alert: VarveNearLimit
        expr: varve_connections / varve_connections_limit > 0.9 or varve_state_memory_bytes / varve_state_memory_limit_bytes > 0.9
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Nine tenths of the limit on {{ or $labels.kind "connections" }} are in use.
      - alert: VarveGroupBehind
        expr: varve_group_lag_max_records{members="some"} > 100000 and delta(varve_group_lag_max_records[15m]) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A group with members is far behind, and falls further back.
      - alert: VarveTransactionStuck
        expr: varve_transaction_age_max_seconds > 1000
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: A transaction is open beyond the longest timeout, and holds read_committed consumers up.
      - alert: VarveFollowerBehind
        expr: varve_follower_lag_seconds > 300
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A read-only broker has not been up to date for {{ $value | humanizeDuration }}.
      - alert: VarveSlotsLeaderless
        expr: max by (job) (varve_cluster_slots_leaderless) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: '{{ $value }} slots have no gateway, so their partitions are closed.'
      - alert: VarveGatewayCutOff
        expr: varve_gateway_cut_off == 1
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: The gateway cannot reach PostgreSQL, and turns clients away.
      - alert: VarveGatewayStranded
        expr: varve_gateway_stranded == 1
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: The gateway has lost the bucket or its disk.
      - alert: VarveGatewayFenced
        expr: increase(varve_gateway_rejoins_total[30m]) > 2
        labels: { severity: warning }
        annotations:
          summary: The gateway is taken for dead again and again.
