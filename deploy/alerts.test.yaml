# Each alert fires for a broker in trouble, and none for one that is well.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: in trouble
    interval: 1m
    input_series:
      - { series: 'up{job="varve"}', values: 0x40 }
      - { series: varve_process_start_time_seconds, values: 0+60x40 }
      - { series: 'varve_writes_refused{cause="disk"}', values: 1x40 }
      - { series: varve_tail_bytes, values: 90x40 }
      - { series: varve_tail_limit_bytes, values: 100x40 }
      - { series: varve_backlog_age_seconds, values: 0+60x40 }
      - { series: varve_segment_age_limit_seconds, values: 60x40 }
      - { series: 'varve_archive_request_failures_total{call="put"}', values: 0+2x40 }
      - { series: 'varve_damage_found_total{by="read"}', values: 0x5 1x35 }
      - { series: 'varve_task_failures_total{task="Sealing"}', values: 0+2x40 }
      - { series: varve_disk_free_bytes, values: 5x40 }
      - { series: varve_disk_size_bytes, values: 100x40 }
      - { series: 'varve_journal_sync_seconds_bucket{le="0.5"}', values: 0+90x40 }
      - { series: 'varve_journal_sync_seconds_bucket{le="1"}', values: 0+100x40 }
      - { series: 'varve_journal_sync_seconds_bucket{le="+Inf"}', values: 0+100x40 }
      - { series: varve_event_loop_busy_seconds_total, values: 0+59x40 }
      - { series: varve_connections, values: 95x40 }
      - { series: varve_connections_limit, values: 100x40 }
      - { series: 'varve_state_memory_bytes{kind="groups"}', values: 95x40 }
      - { series: 'varve_state_memory_limit_bytes{kind="groups"}', values: 100x40 }
      - { series: 'varve_group_lag_max_records{members="some"}', values: 200000+10x40 }
      - { series: varve_transaction_age_max_seconds, values: 0+60x40 }
      - { series: varve_follower_lag_seconds, values: 0+60x40 }
      - { series: varve_cluster_slots_leaderless, values: 85x40 }
      - { series: varve_gateway_cut_off, values: 1x40 }
      - { series: varve_gateway_stranded, values: 1x40 }
      - { series: varve_gateway_rejoins_total, values: 0+1x40 }
    promql_expr_test:
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}))
        eval_time: 35m
        exp_samples: [{ labels: '{}', value: 19 }]
    alert_rule_test:
      - alertname: VarveNearLimit
        eval_time: 35m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: Nine tenths of the limit on connections are in use. }
          - exp_labels: { severity: warning, kind: groups }
            exp_annotations: { summary: Nine tenths of the limit on groups are in use. }

  - name: one restart, a short outage of the archive, a long --segment-age, a backfill and an abandoned group
    interval: 1m
    input_series:
      - { series: 'up{job="varve"}', values: 1x10 0 1x29 }
      - { series: varve_process_start_time_seconds, values: 0x10 700x30 }
      - { series: 'varve_archive_request_failures_total{call="put"}', values: 0x10 1 2 3x28 }
      - { series: 'varve_task_failures_total{task="Offloading"}', values: 0x10 1 2 3x28 }
      - { series: varve_backlog_age_seconds, values: 0+60x40 }
      - { series: varve_segment_age_limit_seconds, values: 3600x40 }
      - { series: 'varve_damage_found_total{by="read"}', values: 0x40 }
      - { series: 'varve_group_lag_max_records{members="some"}', values: 9000000-1000x40 }
      - { series: 'varve_group_lag_max_records{members="none"}', values: 200000+10x40 }
      - { series: varve_cluster_slots_leaderless, values: 0x10 85 0x29 }
      - { series: varve_gateway_rejoins_total, values: 0x10 1x30 }
    promql_expr_test:
      - expr: max_over_time(ALERTS{alertstate="firing"}[40m])
        eval_time: 40m
        exp_samples: []
