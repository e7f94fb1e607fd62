# promtool test rules docker/prometheus/alerts_test.yml
#
# In the first test, each instance is named for the one trouble that it has.
rule_files: [alerts.yml]

tests:
  - name: each trouble that lasts fires its own alert, until it is over
    interval: 1m
    input_series:
      - {series: 'up{job="clickodds", instance="down"}', values: 0x30 1}
      - {series: 'up{job="another", instance="stranger"}', values: 0x31}
      - {series: 'clickodds_health{kind="miscalibrated", instance="miscalibrated"}', values: 1x30 0}
      - {series: 'clickodds_health{kind="worse_than_constant", instance="worse_than_constant"}', values: 1x30 0}
      - {series: 'clickodds_health{kind="untrained", instance="untrained"}', values: 1x30 0}
      - {series: 'clickodds_health{kind="skewed_queries", instance="skewed_queries"}', values: 1x30 0}
      - {series: 'clickodds_health{kind="field_mismatch", instance="field_mismatch"}', values: 1x30 0}
      - {series: 'clickodds_health{kind="slice_miscalibrated", instance="slice_miscalibrated"}', values: 1x30 0}
      - {series: 'clickodds_health{kind="table_crowded", instance="table_crowded"}', values: 1x30 0}
      - {series: 'clickodds_health{kind="clicks_stalled", instance="clicks_stalled"}', values: 1x30 0}
      - {series: 'clickodds_health{kind="click_flood", instance="click_flood"}', values: 1x30 0}
      - {series: 'clickodds_health{kind="label_leak", instance="label_leak"}', values: 1x30 0}
      - {series: 'clickodds_health{kind="rate_step", instance="rate_step"}', values: 1x30 0}
      - {series: 'clickodds_health{kind="slice_jump", instance="slice_jump"}', values: 1x30 0}
      - {series: 'clickodds_health{kind="learning_stopped", instance="learning_stopped"}', values: 1x30 0}
      - {series: 'clickodds_health{kind="late_clicks", instance="late_clicks"}', values: 1x30 0}
      - {series: 'clickodds_health{kind="unmatched_clicks", instance="unmatched_clicks"}', values: 1x30 0}
      - {series: 'clickodds_health{kind="early_share_assumed", instance="early_share_assumed"}', values: 1x30 0}
      - {series: 'clickodds_health{kind="rejections", instance="rejections"}', values: 1x30 0}
      - {series: 'clickodds_health{kind="refused_senders", instance="refused_senders"}', values: 1x30 0}
      - {series: 'clickodds_health{kind="no_events", instance="no_events"}', values: 1x30 0}
      - {series: 'clickodds_health{kind="learner_lag", instance="learner_lag"}', values: 1x30 0}
      - {series: 'clickodds_health{kind="not_ready", instance="not_ready"}', values: 1x30 0}
      - {series: 'clickodds_health{kind="log_failing", instance="log_failing"}', values: 1x30 0}
      - {series: 'clickodds_health{kind="checkpoint_failing", instance="checkpoint_failing"}', values: 1x30 0}
      - {series: 'clickodds_health{kind="wrong_keys", instance="wrong_keys"}', values: 1x30 0}
      - {series: 'clickodds_health{kind="kafka_lag", instance="kafka_lag"}', values: 1x30 0}
      - {series: 'clickodds_health{kind="kafka_failing", instance="kafka_failing"}', values: 1x30 0}
      - {series: 'clickodds_kafka_failing{client="events", instance="kafka_failing"}', values: 1x30 0}
      - {series: 'clickodds_health{kind="kafka_records_lost", instance="kafka_records_lost"}', values: 1x30 0}
      - {series: 'clickodds_health{kind="replica_stale", instance="replica_stale"}', values: 1x30 0}
    promql_expr_test:
      - expr: &firing count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="ClickoddsMiscalibrated", instance="miscalibrated"}', value: 1}
          - {labels: '{alertname="ClickoddsWorseThanConstant", instance="worse_than_constant"}', value: 1}
          - {labels: '{alertname="ClickoddsUntrained", instance="untrained"}', value: 1}
          - {labels: '{alertname="ClickoddsSkewedQueries", instance="skewed_queries"}', value: 1}
          - {labels: '{alertname="ClickoddsFieldMismatch", instance="field_mismatch"}', value: 1}
          - {labels: '{alertname="ClickoddsSliceMiscalibrated", instance="slice_miscalibrated"}', value: 1}
          - {labels: '{alertname="ClickoddsTableCrowded", instance="table_crowded"}', value: 1}
          - {labels: '{alertname="ClickoddsClicksStalled", instance="clicks_stalled"}', value: 1}
          - {labels: '{alertname="ClickoddsClickFlood", instance="click_flood"}', value: 1}
          - {labels: '{alertname="ClickoddsLabelLeak", instance="label_leak"}', value: 1}
          - {labels: '{alertname="ClickoddsRateStep", instance="rate_step"}', value: 1}
          - {labels: '{alertname="ClickoddsSliceJump", instance="slice_jump"}', value: 1}
          - {labels: '{alertname="ClickoddsLearningStopped", instance="learning_stopped"}', value: 1}
          - {labels: '{alertname="ClickoddsLateClicks", instance="late_clicks"}', value: 1}
          - {labels: '{alertname="ClickoddsUnmatchedClicks", instance="unmatched_clicks"}', value: 1}
          - {labels: '{alertname="ClickoddsEarlyShareAssumed", instance="early_share_assumed"}', value: 1}
          - {labels: '{alertname="ClickoddsRejections", instance="rejections"}', value: 1}
          - {labels: '{alertname="ClickoddsSendersRefused", instance="refused_senders"}', value: 1}
          - {labels: '{alertname="ClickoddsNoEvents", instance="no_events"}', value: 1}
          - {labels: '{alertname="ClickoddsLearnerLag", instance="learner_lag"}', value: 1}
          - {labels: '{alertname="ClickoddsDown", instance="down"}', value: 1}
          - {labels: '{alertname="ClickoddsNotReady", instance="not_ready"}', value: 1}
          - {labels: '{alertname="ClickoddsLogFailing", instance="log_failing"}', value: 1}
          - {labels: '{alertname="ClickoddsCheckpointFailing", instance="checkpoint_failing"}', value: 1}
          - {labels: '{alertname="ClickoddsWrongKeys", instance="wrong_keys"}', value: 1}
          - {labels: '{alertname="ClickoddsKafkaLag", instance="kafka_lag"}', value: 1}
          - {labels: '{alertname="ClickoddsKafkaFailing", instance="kafka_failing"}', value: 1}
          - {labels: '{alertname="ClickoddsKafkaRecordsLost", instance="kafka_records_lost"}', value: 1}
          - {labels: '{alertname="ClickoddsReplicaStale", instance="replica_stale"}', value: 1}
      - {expr: *firing, eval_time: 31m}
      # A trouble that has only just begun wakes nobody, unless it cannot pass by itself.
      - expr: *firing
        eval_time: 0m
        exp_samples:
          - {labels: '{alertname="ClickoddsTableCrowded", instance="table_crowded"}', value: 1}
          - {labels: '{alertname="ClickoddsKafkaRecordsLost", instance="kafka_records_lost"}', value: 1}

  - name: each wrong slice has an alert with its field and value, if the verdict finds fault
    interval: 1m
    input_series:
      - {series: 'clickodds_health{instance="slice", kind="slice_miscalibrated"}', values: 1x30}
      - {series: 'clickodds_slice_calibration{instance="slice", field="device", value="tv"}', values: 0.7x30}
      - {series: 'clickodds_slice_clicks{instance="slice", field="device", value="tv"}', values: 600x30}
      - {series: 'clickodds_slice_calibration{instance="slice", field="device", value="car"}', values: 2x30}
      - {series: 'clickodds_slice_clicks{instance="slice", field="device", value="car"}', values: 300x30}
      - {series: 'clickodds_slice_calibration{instance="slice", field="device", value="watch"}', values: 0.7x30}
      - {series: 'clickodds_slice_clicks{instance="slice", field="device", value="watch"}', values: 20x30}
      - {series: 'clickodds_slice_calibration{instance="slice", field="device", value="phone"}', values: 1.1x30}
      - {series: 'clickodds_slice_clicks{instance="slice", field="device", value="phone"}', values: 3000x30}
      - {series: 'clickodds_health{instance="whole", kind="miscalibrated"}', values: 1x30}
      - {series: 'clickodds_slice_calibration{instance="whole", field="device", value="tv"}', values: 0.7x30}
      - {series: 'clickodds_slice_clicks{instance="whole", field="device", value="tv"}', values: 600x30}
      - {series: 'clickodds_health{instance="chance", kind="slice_miscalibrated"}', values: 0x30}
      - {series: 'clickodds_slice_calibration{instance="chance", field="device", value="tv"}', values: 0.7x30}
      - {series: 'clickodds_slice_clicks{instance="chance", field="device", value="tv"}', values: 600x30}
    promql_expr_test:
      - expr: count by (instance, field, value) (ALERTS{alertname="ClickoddsSliceMiscalibrated", alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{instance="slice", field="device", value="tv"}', value: 1}
          - {labels: '{instance="slice", field="device", value="car"}', value: 1}
          - {labels: '{instance="whole", field="device", value="tv"}', value: 1}

  - name: the model that is in trouble is named, and not the others
    interval: 1m
    input_series:
      - {series: 'clickodds_health{instance="a", model="win", kind="miscalibrated"}', values: 1x30}
      - {series: 'clickodds_health{instance="a", kind="miscalibrated"}', values: 0x30}
      - {series: 'clickodds_slice_calibration{instance="a", field="device", value="tv"}', values: 0.7x30}
      - {series: 'clickodds_slice_clicks{instance="a", field="device", value="tv"}', values: 600x30}
    promql_expr_test:
      - expr: count by (alertname, model) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{alertname="ClickoddsMiscalibrated", model="win"}', value: 1}]

  - name: the Kafka client that fails is named
    interval: 1m
    input_series:
      - {series: 'clickodds_health{instance="kafka", kind="kafka_failing"}', values: 1x30}
      - {series: 'clickodds_kafka_failing{instance="kafka", client="events"}', values: 0x30}
      - {series: 'clickodds_kafka_failing{instance="kafka", client="publisher"}', values: 1x30}
    promql_expr_test:
      - expr: count by (alertname, client) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: [{labels: '{alertname="ClickoddsKafkaFailing", client="publisher"}', value: 1}]
