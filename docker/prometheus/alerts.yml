# docs/deployment.md says what to do for each alert. alerts_test.yml shows when each one fires.
groups:
  - name: clickodds-model
    rules:
      # Chance moves the calibration of n clicks by about 1/sqrt(n). Both limits are over 4 times that.
      - alert: ClickoddsMiscalibrated
        expr: abs(clickodds_recent_calibration - 1) > 0.1 and clickodds_recent_clicks >= 2000
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Predicted and real clicks differ by over 10%.

      - alert: ClickoddsSliceMiscalibrated
        expr: abs(clickodds_slice_calibration - 1) > 0.2 and clickodds_slice_clicks >= 500
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Predicted and real clicks differ by over 20% in one slice.

      - alert: ClickoddsTableCrowded
        expr: clickodds_table_slots_used / clickodds_table_slots > 0.5
        labels: {severity: info}
        annotations:
          summary: Over half of the weight table is in use, so features share weights.

  - name: clickodds-events
    rules:
      - record: instance:clickodds_positives:total
        expr: sum without (outcome, label) (clickodds_events_total{label="positive"})

      - record: instance:clickodds_negatives:total
        expr: sum without (outcome, label) (clickodds_events_total{label="negative"})

      # Either the guard says so or, if it is off, no click came where 50 were due.
      - alert: ClickoddsClicksStalled
        expr: |
          sum without (cause) (clickodds_guard_hold{cause="stall"}) == 1
          or
            increase(instance:clickodds_positives:total[15m]) == 0
            and increase(instance:clickodds_negatives:total[15m])
              * instance:clickodds_positives:total / instance:clickodds_negatives:total > 50
            unless ignoring (cause) clickodds_guard_hold == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Impressions arrive without their clicks.

      - alert: ClickoddsClickFlood
        expr: sum without (cause) (clickodds_guard_hold{cause="flood"}) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: There are far more clicks than the model expects, and it has stopped learning.

      - alert: ClickoddsLateClicks
        expr: |
          sum without (outcome) (increase(clickodds_clicks_total{outcome="late"}[30m]) > 20)
          / sum without (outcome) (increase(clickodds_clicks_total{outcome=~"joined|early|late"}[30m]))
          > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 10% of clicks miss the join window, and p leaves them out.

      - alert: ClickoddsRejections
        expr: |
          sum without (cause) (rate(clickodds_rejections_total[5m]))
          / rate(clickodds_received_total[5m]) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of lines are rejected.

      - alert: ClickoddsNoEvents
        expr: increase(clickodds_received_total[5m]) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No line has arrived for 15 minutes.

      - alert: ClickoddsLearnerLag
        expr: clickodds_learner_lag_seconds > 10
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
        expr: clickodds_ready == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The daemon has no model that is fit to bid on.

      - alert: ClickoddsLogFailing
        expr: clickodds_log_failing == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The log cannot be written, so no event is taken.

      - alert: ClickoddsCheckpointFailing
        expr: clickodds_checkpoint_failing == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Checkpoints fail, so the log keeps growing.

  - name: clickodds-kafka
    rules:
      - alert: ClickoddsKafkaLag
        expr: |
          (sum without (partition) (clickodds_kafka_lag_records) > 0)
          / rate(clickodds_kafka_read_records_total[5m]) > 60
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The learner is over a minute behind the topic.

      - alert: ClickoddsKafkaFailing
        expr: clickodds_kafka_failing == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A Kafka client cannot do its work.

      # A loss is found as the daemon starts, so the series may be new and never be seen to rise.
      - alert: ClickoddsKafkaRecordsLost
        expr: |
          increase(clickodds_kafka_lost_records_total[1h]) > 0
          or clickodds_kafka_lost_records_total > 0 unless clickodds_kafka_lost_records_total offset 1h
        labels: {severity: warning}
        annotations:
          summary: Kafka deleted events before the learner had read them.

      - alert: ClickoddsReplicaStale
        expr: clickodds_replica_staleness_seconds > 60
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: A replica's weights are over a minute old.
