# The daemon judges itself, and these rules only say how long each trouble may last. Its status page
# has the figures, and docs/deployment.md says what to do. alerts_test.yml tests each rule.
# Where a rule reads other series too, they give it the labels of the slice or client in trouble.
# An alert about a named model has the label `model`.
groups:
  - name: clickodds-model
    rules:
      - alert: ClickoddsMiscalibrated
        expr: clickodds_health{kind="miscalibrated"} == 1
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Predicted and real clicks differ by over 10%.

      - alert: ClickoddsWorseThanConstant
        expr: clickodds_health{kind="worse_than_constant"} == 1
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: One p for all events would do better than the model.

      - alert: ClickoddsUntrained
        expr: clickodds_health{kind="untrained"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The daemon is ready, but its model has not learned both labels.

      - alert: ClickoddsSkewedQueries
        expr: clickodds_health{kind="skewed_queries"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Queries and events have different fields or spellings, which makes p wrong.

      - alert: ClickoddsFieldMismatch
        expr: clickodds_health{kind="field_mismatch"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Queries and events have different fields or spellings.

      # A slice without any click has no calibration, and then only the verdict's message names it.
      - alert: ClickoddsSliceMiscalibrated
        expr: |
          abs(clickodds_slice_calibration - 1) > 0.2
            and (clickodds_slice_clicks >= 500 or clickodds_slice_clicks * clickodds_slice_calibration >= 500)
            and on (job, instance, model) clickodds_health{kind=~"miscalibrated|slice_miscalibrated"} == 1
          or on (job, instance, model) clickodds_health{kind="slice_miscalibrated"} == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Predicted and real clicks differ by over 20% in one slice.

      - alert: ClickoddsTableCrowded
        expr: clickodds_health{kind="table_crowded"} == 1
        labels: {severity: info}
        annotations:
          summary: Over half of the weight table is in use, so rare values lose their weights.

  - name: clickodds-events
    rules:
      - alert: ClickoddsClicksStalled
        expr: clickodds_health{kind="clicks_stalled"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Impressions arrive without their clicks.

      - alert: ClickoddsClickFlood
        expr: clickodds_health{kind="click_flood"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: There are far more clicks than the model expects.

      - alert: ClickoddsLabelLeak
        expr: clickodds_health{kind="label_leak"} == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: A field gives the label away, and is being left out.

      - alert: ClickoddsRateStep
        expr: clickodds_health{kind="rate_step"} == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The click rate of all traffic has changed in one step, and p follows it.

      - alert: ClickoddsSliceJump
        expr: clickodds_health{kind="slice_jump"} == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The click rate of one value or sender has jumped, and p follows it.

      - alert: ClickoddsLearningStopped
        expr: clickodds_health{kind="learning_stopped"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Impressions pile up, and none is learned.

      - alert: ClickoddsLateClicks
        expr: clickodds_health{kind="late_clicks"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 10% of clicks miss the join window, and p leaves them out.

      - alert: ClickoddsUnmatchedClicks
        expr: clickodds_health{kind="unmatched_clicks"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 20% of clicks name no known impression, so p may be too low.

      - alert: ClickoddsEarlyShareAssumed
        expr: clickodds_health{kind="early_share_assumed"} == 1
        for: 15m
        labels: {severity: info}
        annotations:
          summary: The level of p rests on --early-share, which has not been learned yet.

      - alert: ClickoddsRejections
        expr: clickodds_health{kind="rejections"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of lines are rejected.

      - alert: ClickoddsSendersRefused
        expr: clickodds_health{kind="refused_senders"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Senders keep being refused.

      - alert: ClickoddsNoEvents
        expr: clickodds_health{kind="no_events"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No line has arrived for 15 minutes.

      - alert: ClickoddsLearnerLag
        expr: clickodds_health{kind="learner_lag"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Events wait over 10 seconds to be learned.

  - name: clickodds-process
    rules:
      - alert: ClickoddsDown
        expr: up{job="clickodds"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The daemon does not answer.

      - alert: ClickoddsNotReady
        expr: clickodds_health{kind="not_ready"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The daemon has no model that is fit to bid on.

      - alert: ClickoddsLogFailing
        expr: clickodds_health{kind="log_failing"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The journal cannot be written, so no event is taken.

      - alert: ClickoddsCheckpointFailing
        expr: clickodds_health{kind="checkpoint_failing"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Checkpoints fail, so the journal keeps growing.

  - name: clickodds-kafka
    rules:
      - alert: ClickoddsWrongKeys
        expr: clickodds_health{kind="wrong_keys"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Clicks go to other partitions than their impressions, so join workers lose them.

      - alert: ClickoddsKafkaLag
        expr: clickodds_health{kind="kafka_lag"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A learner or a join worker is over a minute behind its topic.

      - alert: ClickoddsKafkaFailing
        expr: |
          clickodds_kafka_failing == 1
          and on (job, instance) clickodds_health{kind="kafka_failing"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A Kafka client cannot do its work.

      - alert: ClickoddsKafkaRecordsLost
        expr: clickodds_health{kind="kafka_records_lost"} == 1
        labels: {severity: warning}
        annotations:
          summary: Kafka deleted events before they were learned or joined.

      - alert: ClickoddsReplicaStale
        expr: clickodds_health{kind="replica_stale"} == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: A replica's weights are over a minute old.
