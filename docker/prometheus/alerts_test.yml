# promtool test rules docker/prometheus/alerts_test.yml
#
# In each test the instance `bad` has the fault, and the others come close to having it.
rule_files: [alerts.yml]

tests:
  - name: miscalibration counts in either direction, once there are clicks enough to tell
    interval: 1m
    input_series:
      - {series: 'clickodds_recent_calibration{instance="bad"}', values: 1.15x30}
      - {series: 'clickodds_recent_clicks{instance="bad"}', values: 3000x30}
      - {series: 'clickodds_recent_calibration{instance="close"}', values: 0.93x30}
      - {series: 'clickodds_recent_clicks{instance="close"}', values: 3000x30}
      - {series: 'clickodds_recent_calibration{instance="new"}', values: 2x30}
      - {series: 'clickodds_recent_clicks{instance="new"}', values: 50x30}
      - {series: 'clickodds_slice_calibration{instance="bad", value="tv"}', values: 0.7x30}
      - {series: 'clickodds_slice_clicks{instance="bad", value="tv"}', values: 600x30}
      - {series: 'clickodds_slice_calibration{instance="bad", value="watch"}', values: 0.7x30}
      - {series: 'clickodds_slice_clicks{instance="bad", value="watch"}', values: 20x30}
    promql_expr_test:
      - expr: &firing count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 14m
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="ClickoddsMiscalibrated", instance="bad"}', value: 1}
          - {labels: '{alertname="ClickoddsSliceMiscalibrated", instance="bad"}', value: 1}

  - name: a table is crowded when over half of it is in use
    interval: 1m
    input_series:
      - {series: 'clickodds_table_slots_used{instance="bad"}', values: 0+10x60}
      - {series: 'clickodds_table_slots{instance="bad"}', values: 1000x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 50m}
      - expr: *firing
        eval_time: 51m
        exp_samples: [{labels: '{alertname="ClickoddsTableCrowded", instance="bad"}', value: 1}]

  - name: the guard's holds are told apart
    interval: 1m
    input_series:
      - {series: 'clickodds_guard_hold{instance="bad", cause="stall"}', values: 1x40 0x20}
      - {series: 'clickodds_guard_hold{instance="bad", cause="flood"}', values: 0x40 1x20}
      - {series: 'clickodds_events_total{instance="bad", label="positive"}', values: 1000x60}
      - {series: 'clickodds_events_total{instance="bad", label="negative"}', values: 1000+1000x60}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples: [{labels: '{alertname="ClickoddsClicksStalled", instance="bad"}', value: 1}]
      - expr: *firing
        eval_time: 60m
        exp_samples: [{labels: '{alertname="ClickoddsClickFlood", instance="bad"}', value: 1}]

  - name: a stall shows without the guard, but not where clicks are rare anyway
    interval: 1m
    input_series:
      - {series: 'clickodds_events_total{instance="bad", label="positive"}', values: 0+10x30 300x30}
      - {series: 'clickodds_events_total{instance="bad", label="negative"}', values: 0+1000x61}
      - {series: 'clickodds_events_total{instance="small", label="positive"}', values: 0+1x30 30x30}
      - {series: 'clickodds_events_total{instance="small", label="negative"}', values: 0+100x61}
    promql_expr_test:
      - {expr: *firing, eval_time: 40m}
      - expr: *firing
        eval_time: 60m
        exp_samples: [{labels: '{alertname="ClickoddsClicksStalled", instance="bad"}', value: 1}]

  - name: late clicks are a share of those that found their impression
    interval: 1m
    input_series:
      - {series: 'clickodds_clicks_total{instance="bad", outcome="late"}', values: 0+20x60}
      - {series: 'clickodds_clicks_total{instance="bad", outcome="joined"}', values: 0+100x60}
      - {series: 'clickodds_clicks_total{instance="bad", outcome="unmatched"}', values: 0+900x60}
      - {series: 'clickodds_clicks_total{instance="close", outcome="late"}', values: 0+10x60}
      - {series: 'clickodds_clicks_total{instance="close", outcome="joined"}', values: 0+100x60}
      - {series: 'clickodds_clicks_total{instance="small", outcome="late"}', values: 0+0.1x60}
    promql_expr_test:
      - expr: *firing
        eval_time: 60m
        exp_samples: [{labels: '{alertname="ClickoddsLateClicks", instance="bad"}', value: 1}]

  - name: rejections add up over their causes
    interval: 1m
    input_series:
      - {series: 'clickodds_received_total{instance="bad"}', values: 0+1000x20}
      - {series: 'clickodds_rejections_total{instance="bad", cause="label"}', values: 0+8x20}
      - {series: 'clickodds_rejections_total{instance="bad", cause="value"}', values: 0+8x20}
      - {series: 'clickodds_received_total{instance="close"}', values: 0+1000x20}
      - {series: 'clickodds_rejections_total{instance="close", cause="label"}', values: 0+8x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="ClickoddsRejections", instance="bad"}', value: 1}]

  - name: a lasting fault of the process fires, and a passing one does not
    interval: 1m
    input_series:
      - {series: 'up{job="clickodds", instance="bad"}', values: 0x20}
      - {series: 'up{job="clickodds", instance="passing"}', values: 1x19 0}
      - {series: 'up{job="another", instance="stranger"}', values: 0x20}
      - {series: 'clickodds_ready{instance="bad"}', values: 0x20}
      - {series: 'clickodds_ready{instance="passing"}', values: 1x10 0x9}
      - {series: 'clickodds_received_total{instance="bad"}', values: 500x20}
      - {series: 'clickodds_received_total{instance="passing"}', values: 0+50x10 500x9}
      - {series: 'clickodds_learner_lag_seconds{instance="bad"}', values: 30x20}
      - {series: 'clickodds_learner_lag_seconds{instance="passing"}', values: 0x17 30x2}
      - {series: 'clickodds_log_failing{instance="bad"}', values: 1x20}
      - {series: 'clickodds_log_failing{instance="passing"}', values: 0x19 1}
      - {series: 'clickodds_checkpoint_failing{instance="bad"}', values: 1x20}
      - {series: 'clickodds_checkpoint_failing{instance="passing"}', values: 0x14 1x5}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="ClickoddsDown", instance="bad"}', value: 1}
          - {labels: '{alertname="ClickoddsNotReady", instance="bad"}', value: 1}
          - {labels: '{alertname="ClickoddsNoEvents", instance="bad"}', value: 1}
          - {labels: '{alertname="ClickoddsLearnerLag", instance="bad"}', value: 1}
          - {labels: '{alertname="ClickoddsLogFailing", instance="bad"}', value: 1}
          - {labels: '{alertname="ClickoddsCheckpointFailing", instance="bad"}', value: 1}

  - name: lag in Kafka is judged in seconds
    interval: 1m
    input_series:
      - {series: 'clickodds_kafka_lag_records{instance="bad", partition="0"}', values: 4000x20}
      - {series: 'clickodds_kafka_lag_records{instance="bad", partition="1"}', values: 4000x20}
      - {series: 'clickodds_kafka_read_records_total{instance="bad"}', values: 0+6000x20}
      - {series: 'clickodds_kafka_lag_records{instance="fast", partition="0"}', values: 90000x20}
      - {series: 'clickodds_kafka_read_records_total{instance="fast"}', values: 0+600000x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="ClickoddsKafkaLag", instance="bad"}', value: 1}]

  - name: an hour's lag in records of 1,000 lines each
    interval: 1m
    input_series:
      - {series: 'clickodds_kafka_lag_records{instance="bad", partition="0"}', values: 600x20}
      - {series: 'clickodds_kafka_read_records_total{instance="bad"}', values: 0+10x20}
      - {series: 'clickodds_received_total{instance="bad"}', values: 0+10000x20}
      - {series: 'clickodds_kafka_lag_records{instance="idle", partition="0"}', values: 0x20}
      - {series: 'clickodds_kafka_read_records_total{instance="idle"}', values: 5x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="ClickoddsKafkaLag", instance="bad"}', value: 1}]

  - name: lost records show for an hour, also when a daemon starts with them
    interval: 1m
    input_series:
      - {series: 'clickodds_kafka_lost_records_total{instance="bad"}', values: 0x70 500x80}
      - {series: 'clickodds_kafka_lost_records_total{instance="new"}', values: _x70 500x80}
      - {series: 'clickodds_kafka_lost_records_total{instance="well"}', values: 0x150}
    promql_expr_test:
      - expr: *firing
        eval_time: 80m
        exp_samples:
          - {labels: '{alertname="ClickoddsKafkaRecordsLost", instance="bad"}', value: 1}
          - {labels: '{alertname="ClickoddsKafkaRecordsLost", instance="new"}', value: 1}
      - {expr: *firing, eval_time: 140m}

  - name: a replica that is cut off from the broker
    interval: 1m
    input_series:
      - {series: 'clickodds_kafka_failing{instance="bad", client="replica"}', values: 1x10}
      - {series: 'clickodds_replica_staleness_seconds{instance="bad"}', values: 0+60x10}
      - {series: 'clickodds_kafka_failing{instance="passing", client="replica"}', values: 0x8 1 1}
      - {series: 'clickodds_replica_staleness_seconds{instance="passing"}', values: 1x8 61 121}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="ClickoddsKafkaFailing", instance="bad"}', value: 1}
          - {labels: '{alertname="ClickoddsReplicaStale", instance="bad"}', value: 1}
