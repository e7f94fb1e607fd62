openapi: 3.1.0
info:
  title: clickodds
  version: "1"
  description: >
    Click probabilities on the scale of the original traffic. `x-role` is the token that a route
    needs when tokens are set; an admin token serves for all. Every GET also answers HEAD. Later
    releases may add keys to any reply.
  license: {name: Apache-2.0, identifier: Apache-2.0}
servers:
  - url: http://127.0.0.1:7601
security:
  - {}
  - bearer: []
paths:
  /v1/predict:
    post:
      summary: The probability of a click
      x-role: query
      parameters: [{$ref: "#/components/parameters/Models"}]
      requestBody: {$ref: "#/components/requestBodies/Query"}
      responses:
        "200": {$ref: "#/components/responses/Prediction"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      summary: The same, with the features in the URL
      x-role: query
      parameters:
        - {$ref: "#/components/parameters/Features"}
        - {$ref: "#/components/parameters/Models"}
      responses:
        "200": {$ref: "#/components/responses/Prediction"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/predict/batch:
    post:
      summary: Probabilities for many candidates, from one version of the model
      x-role: query
      parameters: [{$ref: "#/components/parameters/Models"}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [items]
              properties:
                shared: {$ref: "#/components/schemas/Features"}
                items:
                  description: An item's field overrides a shared one.
                  type: array
                  maxItems: 10000
                  items: {$ref: "#/components/schemas/Features"}
                uncertainty: {$ref: "#/components/schemas/Uncertainty"}
            example: {shared: {site: news.example}, items: [{ad: 1}, {ad: 2}]}
      responses:
        "200":
          description: One probability for each item.
          content:
            application/json:
              schema:
                type: object
                required: [p, model_version]
                properties:
                  p: {type: array, items: {$ref: "#/components/schemas/Probability"}}
                  logit_sd: {type: array, items: {$ref: "#/components/schemas/LogitSd"}}
                  model_version: {$ref: "#/components/schemas/Version"}
                  warm: {$ref: "#/components/schemas/Warm"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/explain:
    post:
      summary: A probability and what makes it up
      x-role: query
      parameters: [{$ref: "#/components/parameters/Models"}]
      requestBody: {$ref: "#/components/requestBodies/Query"}
      responses:
        "200": {$ref: "#/components/responses/Explanation"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      summary: The same, with the features in the URL
      x-role: query
      parameters: [{$ref: "#/components/parameters/Features"}]
      responses:
        "200": {$ref: "#/components/responses/Explanation"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/events:
    post:
      summary: Learn from event lines
      description: The reply is an acknowledgement. Send a key, so that a retry is learned once.
      x-role: send
      parameters:
        - name: Idempotency-Key
          in: header
          description: >-
            A request that comes again with its key gets the first reply, and is learned once. The
            same key with another body gets 422.
          schema: {type: string}
      requestBody:
        required: true
        content:
          text/plain:
            schema: {type: string}
            example: |
              {"label":1,"features":{"site":"news.example","hour":14}}
              0 |site shop.example |hour 9
              2 |site shop.example
      responses:
        "200":
          description: What became of the lines.
          content:
            application/json:
              schema:
                type: object
                required: [accepted, rejected, errors]
                properties:
                  accepted: {type: integer}
                  rejected: {type: integer}
                  errors:
                    description: The first 100.
                    type: array
                    items:
                      type: object
                      required: [line, error]
                      properties: {line: {type: integer}, error: {type: string}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/stats:
    get:
      summary: Counts, quality and health
      x-role: admin
      responses:
        "200":
          description: A replica leaves out all that is about learning.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Stats"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/history:
    get:
      summary: The main figures over the last day, and what happened
      x-role: admin
      parameters:
        - name: seconds
          in: query
          description: How far back. Beyond the default, there is one sample a minute.
          schema: {type: number, default: 1800}
      responses:
        "200":
          description: >-
            Oldest first. The keys are those of /v1/stats, with quality from `recent`. `click_rate`
            and the keys that begin with `served_` are from `as_served.recent`.
          content:
            application/json:
              schema:
                type: object
                required: [interval_seconds, samples]
                properties:
                  interval_seconds: {type: number}
                  samples:
                    type: array
                    items: {type: object, additionalProperties: {type: [number, "null"]}}
                  marks:
                    type: array
                    items:
                      type: object
                      properties:
                        time: {$ref: "#/components/schemas/Time"}
                        kind: {enum: [start, hold, trouble, recovery, restart, rollback, change, jump, cross]}
                        date: {description: The same time in UTC., type: string, format: date-time}
                        checkpoint: {description: The newest one before it., type: [integer, "null"]}
                        message: {type: string}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sampling:
    get:
      summary: How non-clicks are sampled
      x-role: admin
      responses:
        "200": {$ref: "#/components/responses/Sampling"}
        default: {$ref: "#/components/responses/Problem"}
    put:
      summary: Change r, with no jump in predictions
      x-role: admin
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [r]
              properties:
                r: {oneOf: [{type: number, minimum: 1}, {const: auto}]}
                auto: {description: "When true, a number in `r` is ignored.", type: boolean}
                negatives_per_click: {description: The target of `auto`., type: number}
                sampling: {description: It must be the one in force., type: string}
                correction: {description: It must be the one in force., type: string}
            example: {r: 50}
      responses:
        "200": {$ref: "#/components/responses/Sampling"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/guard/resume:
    post:
      summary: End the guard's hold, and learn the click rate as it now is
      x-role: admin
      responses:
        "200":
          description: False when there was no hold.
          content:
            application/json:
              schema: {type: object, required: [resumed], properties: {resumed: {type: boolean}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/model:
    get:
      summary: The model file
      x-role: admin
      responses:
        "200":
          description: For --model. It has no resume points and no waiting impressions, and a replica's has no names of values.
          content: {application/octet-stream: {}}
        default: {$ref: "#/components/responses/Problem"}
    put:
      summary: Serve this model file, and go on learning from it, as a new version
      description: >-
        Counts, resume points, waiting impressions and the sampling stay. A model gets 400 if it is
        too young to bid on, lacks the daemon's --flatten, has another --attribution-window, or does
        not fit in memory.
      x-role: admin
      requestBody: {required: true, content: {application/octet-stream: {}}}
      responses:
        "200": {$ref: "#/components/responses/NewVersion"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/updates:
    get:
      summary: The updates that a follower lacks, for `serve --follow` and libclickodds
      description: They are of all models, unless the path names one.
      x-role: query
      parameters:
        - name: after
          in: query
          description: The `PUBLISHER.SERIAL` of the last update that it has.
          schema: {type: string}
      responses:
        "200":
          description: >-
            Records as on a model topic, each after its size in 8 bytes, the lowest first. They start
            with a snapshot, unless the deltas after that update are still kept.
          content: {application/octet-stream: {}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/features:
    get:
      summary: How fields become features
      x-role: admin
      responses:
        "200":
          description: The settings in force.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/FeatureSettings"}
        default: {$ref: "#/components/responses/Problem"}
    put:
      summary: Change them, on a model that keeps what it knows
      description: A key that is left out stays as it is.
      x-role: admin
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/FeatureSettings"}
            example: {cross: ["site:ad"]}
      responses:
        "200":
          description: The settings in force, and their version.
          content:
            application/json:
              schema:
                description: The keys of FeatureSettings and of NewVersion.
                type: object
                required: [model_version]
                properties:
                  cross: {type: array, items: {type: string}}
                  chosen_crosses: {type: array, items: {type: string}}
                  bucket: {type: array, items: {type: string}}
                  numeric: {type: array, items: {type: string}}
                  ignore: {type: array, items: {type: string}}
                  training_only: {type: array, items: {type: string}}
                  exact: {type: array, items: {type: string}}
                  interactions: {type: boolean}
                  bits: {type: integer}
                  model_version: {$ref: "#/components/schemas/Version"}
                  checkpoint: {type: integer}
                  undo: {type: integer}
        default: {$ref: "#/components/responses/Problem"}
  /v1/coefficients:
    get:
      summary: Weights by name, the strongest first
      x-role: admin
      parameters:
        - {name: top, in: query, schema: {type: integer, minimum: 0}}
        - {name: field, in: query, description: "A cross is `a:b`.", schema: {type: string}}
        - {name: format, in: query, schema: {enum: [json, csv], default: json}}
      responses:
        "200":
          description: On the original scale.
          content:
            text/csv: {}
            application/json:
              schema:
                type: object
                required: [bias, coefficients, model_version]
                properties:
                  model_version: {$ref: "#/components/schemas/Version"}
                  bias: {type: number}
                  whole_model: {description: False with --interactions., type: boolean}
                  named: {type: integer}
                  colliding: {description: Named features that hash to the slot of another., type: integer}
                  unnamed_slots: {description: Weights whose names were not kept., type: integer}
                  coefficients:
                    type: array
                    items:
                      type: object
                      required: [field, value, weight]
                      properties:
                        field: {type: string}
                        value: {type: string}
                        weight: {type: number}
                        collides: {type: boolean}
        default: {$ref: "#/components/responses/Problem"}
  /v1/checkpoint:
    post:
      summary: Take a checkpoint
      x-role: admin
      responses:
        "200": {$ref: "#/components/responses/Checkpoint"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/checkpoints:
    get:
      summary: The checkpoints that are kept
      x-role: admin
      responses:
        "200":
          description: Oldest first.
          content:
            application/json:
              schema:
                type: object
                required: [checkpoints]
                properties:
                  checkpoints:
                    type: array
                    items:
                      type: object
                      required: [checkpoint, time, bytes]
                      properties:
                        checkpoint: {type: integer}
                        time: {$ref: "#/components/schemas/Time"}
                        bytes: {type: integer}
        default: {$ref: "#/components/responses/Problem"}
  /v1/rollback:
    post:
      summary: Serve a checkpoint's weights again, as a new version
      description: >
        The events since are unlearned, not replayed. Counts, resume points and Kafka offsets stay.
        The result is saved as a new checkpoint.
      x-role: admin
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                checkpoint:
                  description: If left out, the newest, or while clicks have stopped the newest from before that.
                  type: integer
            example: {}
      responses:
        "200": {$ref: "#/components/responses/Checkpoint"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/models:
    get:
      summary: The settings of each model, by its name
      x-role: admin
      responses:
        "200":
          description: A replica knows only the features.
          content:
            application/json:
              schema:
                type: object
                required: [models]
                properties:
                  models: {type: object, additionalProperties: {$ref: "#/components/schemas/ModelSettings"}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/models/{name}:
    parameters: &name [{$ref: "#/components/parameters/Name"}]
    put:
      summary: Add a model, or change its settings
      description: >-
        A key that is left out stays as it is. A new model takes it from the model that it is `from`,
        or else from the default one. A daemon has at most 16 models.
      x-role: admin
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ModelSettings"}
            example: {from: default, cross: ["site:ad"]}
      responses:
        "200": {$ref: "#/components/responses/ModelSettings"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      summary: A model's settings
      x-role: admin
      responses:
        "200": {$ref: "#/components/responses/ModelSettings"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      summary: Delete a model that no other needs
      x-role: admin
      responses:
        "200": {$ref: "#/components/responses/NewVersion"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/models/{name}/promote:
    parameters: *name
    post:
      summary: Let a copy trade places with the model that it came from
      description: Doing so again undoes it.
      x-role: admin
      responses:
        "200": {$ref: "#/components/responses/NewVersion"}
        default: {$ref: "#/components/responses/Problem"}
  # Each route that is about the default model is there for the others too.
  /v1/models/{name}/predict: {$ref: "#/paths/~1v1~1predict", parameters: *name}
  /v1/models/{name}/predict/batch: {$ref: "#/paths/~1v1~1predict~1batch", parameters: *name}
  /v1/models/{name}/explain: {$ref: "#/paths/~1v1~1explain", parameters: *name}
  /v1/models/{name}/stats: {$ref: "#/paths/~1v1~1stats", parameters: *name}
  /v1/models/{name}/history: {$ref: "#/paths/~1v1~1history", parameters: *name}
  /v1/models/{name}/sampling: {$ref: "#/paths/~1v1~1sampling", parameters: *name}
  /v1/models/{name}/guard/resume: {$ref: "#/paths/~1v1~1guard~1resume", parameters: *name}
  /v1/models/{name}/model: {$ref: "#/paths/~1v1~1model", parameters: *name}
  /v1/models/{name}/updates: {$ref: "#/paths/~1v1~1updates", parameters: *name}
  /v1/models/{name}/features: {$ref: "#/paths/~1v1~1features", parameters: *name}
  /v1/models/{name}/coefficients: {$ref: "#/paths/~1v1~1coefficients", parameters: *name}
  /v1/models/{name}/rollback: {$ref: "#/paths/~1v1~1rollback", parameters: *name}
  /healthz:
    get:
      summary: Whether the daemon answers
      responses:
        "200": {$ref: "#/components/responses/Status"}
  /readyz:
    get:
      summary: Whether its predictions can be bid on
      responses:
        "200": {$ref: "#/components/responses/Status"}
        "503": {$ref: "#/components/responses/Problem"}
  /metrics:
    get:
      summary: Prometheus metrics
      responses:
        "200": {description: The text format., content: {text/plain: {}}}
  /openapi.yaml:
    get:
      summary: This document
      responses:
        "200": {description: This document., content: {application/yaml: {}}}
  /:
    get:
      summary: The status page, which asks for the admin token if one is needed
      responses:
        "200": {description: One HTML document., content: {text/html: {}}}
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
  parameters:
    Name:
      name: name
      in: path
      required: true
      description: The model that the flags describe is `default`.
      schema: {type: string, pattern: "^[A-Za-z0-9_-]{1,64}$"}
    Models:
      name: models
      in: query
      description: >-
        Asks these models, as in `models=a,b`. The reply is then `{"models":{"a":...,"b":...}}`, with
        the usual reply under each name.
      schema: {type: string}
    Features:
      name: features
      in: query
      description: One parameter for each value. Repeat a field to give it several.
      style: form
      explode: true
      schema: {type: object, additionalProperties: {type: string}}
      example: {site: news.example, hour: "14"}
  requestBodies:
    Query:
      required: true
      content:
        application/json:
          schema:
            description: >-
              It needs `features`, unless the model has `--flatten`. Then the other keys are the
              fields of a query that has none.
            type: object
            properties:
              features: {$ref: "#/components/schemas/Features"}
              uncertainty: {$ref: "#/components/schemas/Uncertainty"}
          example: {features: {site: news.example, hour: 14, tags: [a, b], topic: {cars: 0.7}}}
  responses:
    ModelSettings:
      description: The settings in force.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/ModelSettings"}
    NewVersion:
      description: It is done.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/NewVersion"}
    Prediction:
      description: The probability.
      content:
        application/json:
          schema:
            type: object
            required: [p, model_version]
            properties:
              p: {$ref: "#/components/schemas/Probability"}
              logit_sd: {$ref: "#/components/schemas/LogitSd"}
              model_version: {$ref: "#/components/schemas/Version"}
              warm: {$ref: "#/components/schemas/Warm"}
    Explanation:
      description: logit p is the bias plus the contributions, which come largest first.
      content:
        application/json:
          schema:
            type: object
            required: [p, q, r, bias, contributions, model_version]
            properties:
              p: {$ref: "#/components/schemas/Probability"}
              logit_sd: {$ref: "#/components/schemas/LogitSd"}
              q: {description: The probability among events sampled at r., type: number}
              r: {type: number}
              bias: {type: number}
              contributions:
                type: array
                items:
                  type: object
                  required: [field, value, x, weight, contribution]
                  properties:
                    field: {type: string}
                    value: {type: string}
                    x: {type: number}
                    weight: {type: number}
                    contribution: {description: weight times x., type: number}
                    unknown: {description: What the model has never learned of it., enum: [field, value]}
              model_version: {$ref: "#/components/schemas/Version"}
              warm: {$ref: "#/components/schemas/Warm"}
    Sampling:
      description: The settings in force.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Sampling"}
    Checkpoint:
      description: It is on the disk.
      content:
        application/json:
          schema:
            type: object
            required: [checkpoint, model_version]
            properties:
              checkpoint: {type: integer}
              restored: {description: The checkpoint that a rollback went back to., type: integer}
              undo: {description: The checkpoint of what a rollback replaced., type: integer}
              model_version: {$ref: "#/components/schemas/Version"}
    Status:
      description: All is well.
      content:
        application/json:
          schema: {type: object, required: [status], properties: {status: {type: string}}}
    Problem:
      description: An RFC 9457 problem document, whose detail names the cause.
      content:
        application/problem+json:
          schema:
            type: object
            required: [type, title, status, detail]
            properties:
              type: {type: string}
              title: {type: string}
              status: {type: integer}
              detail: {type: string}
  schemas:
    Probability: {type: number, exclusiveMinimum: 0, exclusiveMaximum: 1}
    Uncertainty: {description: True asks for `logit_sd`. It needs the optimizer auto., type: boolean}
    LogitSd: {description: The model's standard deviation of logit p., type: number, minimum: 0}
    Version: {description: It only ever rises., type: integer}
    Warm: {description: Present until the model has learned enough clicks to bid on., const: false}
    Time: {description: Unix seconds., type: number}
    Figure: {description: Null until the events define it., type: [number, "null"]}
    Counts: {type: object, additionalProperties: {type: integer}}
    Features:
      description: >-
        For each field, a value, an array of values, or an object of values and amounts. With
        `--flatten`, each key of an object is a field, such as `device.geo.country`.
      type: object
      additionalProperties: {type: [string, number, boolean, "null", array, object]}
    FeatureSettings:
      description: Each is as the flag of that name.
      type: object
      properties:
        cross: {description: "Each is `a:b`, `all` or `auto`.", type: array, items: {type: string}}
        chosen_crosses:
          description: With `auto` or interactions, the pairs that the model has chosen. A PUT ignores it.
          type: array
          items: {type: string}
        bucket: {type: array, items: {type: string}}
        numeric: {type: array, items: {type: string}}
        ignore: {type: array, items: {type: string}}
        training_only: {description: Left out of a reply while it is empty., type: array, items: {type: string}}
        exact: {description: Left out of a reply while it is empty., type: array, items: {type: string}}
        interactions: {type: boolean}
        bits: {description: It cannot fall., type: integer, minimum: 4, maximum: 30}
    ModelSettings:
      description: >-
        Each other key is a flag for a model, with `_` for `-`, such as `cross`, `r` or `join_window`.
        The reply to PUT also has the keys of NewVersion.
      type: object
      additionalProperties: {type: [string, number, boolean, array]}
      properties:
        outcome: {description: What it predicts., type: string, default: click}
        given: {description: It learns only from impressions that had this outcome., type: string}
        from: {description: "It starts as a copy of that model, and is compared with it.", type: string}
    NewVersion:
      description: It has checkpoints with a data directory, unless nothing has changed.
      type: object
      required: [model_version]
      properties:
        model_version: {$ref: "#/components/schemas/Version"}
        checkpoint: {type: integer}
        undo: {description: "The checkpoint of what it replaced, for a rollback.", type: integer}
    Sampling:
      type: object
      required: [r, auto]
      properties:
        r: {type: number}
        auto: {type: boolean}
        negatives_per_click: {type: number}
        sampling: {enum: [uniform, adaptive]}
        correction: {enum: [offset, weight, none]}
    Tally:
      description: Sums on the original scale. `expected` is the sum of p.
      type: object
      properties:
        events: {type: number}
        clicks: {type: number}
        expected: {type: number}
        calibration: {$ref: "#/components/schemas/Figure"}
    FieldShares:
      type: object
      properties:
        absent: {description: The share that lacks the field., type: number}
        unknown: {description: The share whose value has no weight., type: number}
    Stats:
      description: received = learned + sampled_out + rejected + pending + click_lines + held + passed_over.
      type: object
      required: [role, ready]
      properties:
        role: {enum: [learner, replica]}
        ready: {type: boolean}
        health:
          description: The verdict. docs/operations.md lists the kinds.
          type: object
          required: [level, reasons]
          properties:
            level: {enum: [ok, warning, critical]}
            reasons:
              description: The worst first.
              type: array
              items:
                type: object
                properties:
                  kind: {type: string}
                  level: {enum: [warning, critical]}
                  model: {description: The named model that it is about., type: string}
                  message: {type: string}
        health_by_kind: {type: object, additionalProperties: {type: boolean}}
        refused_senders: {description: On either port., type: integer}
        version: {description: Of the program., type: string}
        start_time: {$ref: "#/components/schemas/Time"}
        events_address: {description: Where the events port listens., type: string}
        model_version: {$ref: "#/components/schemas/Version"}
        received: {description: "Lines, other than blank ones.", type: integer}
        learned: {type: integer}
        sampled_out: {type: integer}
        upstream_r: {description: For events that do not give their own., type: number}
        rejected: {type: integer}
        pending: {description: Impressions waiting for their clicks., type: integer}
        click_lines: {description: The late outcomes that it has taken., type: integer}
        passed_over: {description: "Lines for other models, and impressions without the given outcome.", type: integer}
        outcome: {type: string}
        given: {type: string}
        from: {type: string}
        comparison:
          description: Of a copy with the model that it is `from`, as served, on the same events.
          type: object
          properties:
            normalized_entropy_difference: {$ref: "#/components/schemas/Figure"}
            low: {$ref: "#/components/schemas/Figure"}
            high: {$ref: "#/components/schemas/Figure"}
            verdict: {enum: [better, worse, undecided]}
            clicks: {type: number}
        models:
          description: The stats of each named model, with the keys that are about a model.
          type: object
          additionalProperties: {type: object}
        held: {description: Set aside or dropped by the guard., type: integer}
        positives: {description: Among those learned., type: integer}
        r: {type: number}
        log_loss: {$ref: "#/components/schemas/Figure"}
        normalized_entropy: {$ref: "#/components/schemas/Figure"}
        auc: {$ref: "#/components/schemas/Figure"}
        calibration: {$ref: "#/components/schemas/Figure"}
        recent: &recent
          description: Over the last 2,000 to 4,000 clicks.
          type: object
          properties:
            log_loss: {$ref: "#/components/schemas/Figure"}
            normalized_entropy: {$ref: "#/components/schemas/Figure"}
            auc: {$ref: "#/components/schemas/Figure"}
            calibration: {$ref: "#/components/schemas/Figure"}
            events: {type: number}
            clicks: {type: number}
            expected: {type: number}
            mean_p: {$ref: "#/components/schemas/Figure"}
            click_rate: {$ref: "#/components/schemas/Figure"}
            reliability: {type: array, items: {$ref: "#/components/schemas/Tally"}}
        as_served:
          description: Of the model as it stood a label delay earlier, or of the events' served_p.
          type: object
          properties:
            log_loss: {$ref: "#/components/schemas/Figure"}
            normalized_entropy: {$ref: "#/components/schemas/Figure"}
            auc: {$ref: "#/components/schemas/Figure"}
            calibration: {$ref: "#/components/schemas/Figure"}
            recent: *recent
            judged:
              description: What the verdict judges p by, which is the last 4,000 clicks outside holds.
              type: object
              additionalProperties: {$ref: "#/components/schemas/Figure"}
        label_delay:
          description: One of the two.
          type: object
          properties: {events: {type: number}, seconds: {type: number}}
        model_restarts: {description: Times that the learner started afresh., type: integer}
        events:
          description: By outcome and label.
          type: object
          additionalProperties: {$ref: "#/components/schemas/Counts"}
        rejected_by_cause: {$ref: "#/components/schemas/Counts"}
        sampling: {$ref: "#/components/schemas/Sampling"}
        table: {type: object, properties: {slots: {type: integer}, used: {type: integer}}}
        fields:
          description: The fields and crosses of recent events, the widest spread first.
          type: array
          items:
            type: object
            properties:
              field: {description: "A cross is `a:b`.", type: string}
              spread: {description: The standard deviation of what it adds to the logit., type: number}
              gain: {description: Of a chosen cross. How much it lowers the normalized entropy., type: number}
              events: {$ref: "#/components/schemas/FieldShares"}
              queries:
                description: Of up to 128 queries of the last ten minutes. Null without any.
                oneOf: [{$ref: "#/components/schemas/FieldShares"}, {type: "null"}]
        slices:
          description: By --monitor field and value.
          type: object
          additionalProperties:
            {type: object, additionalProperties: {$ref: "#/components/schemas/Tally"}}
        join:
          type: object
          properties:
            window_seconds: {type: number}
            released: {description: Impressions whose windows have ended., type: integer}
            repeated_impressions: {description: Dropped for a known id. They count as sampled_out., type: integer}
            slowest_source: {description: The one whose ts windows wait for., type: string}
            joined: {type: integer}
            early: {type: integer}
            duplicate: {type: integer}
            late: {type: integer}
            unmatched: {type: integer}
            late_click_ratio: {$ref: "#/components/schemas/Figure"}
        attribution:
          description: With --attribution-window.
          type: object
          properties:
            window_seconds: {type: number}
            waiting: {description: The pending impressions that have been learned once., type: integer}
            early_share: {description: Of conversions within the join window., type: number}
            early_share_learned: {description: False while it rests on --early-share., type: boolean}
            late_conversions: {type: integer}
            delay_seconds:
              description: The delay within which 0.1, 0.5 and 0.9 of conversions come.
              type: object
              additionalProperties: {$ref: "#/components/schemas/Figure"}
        guard:
          type: object
          properties:
            enabled: {type: boolean}
            hold: {enum: [none, stall, flood]}
            holding: {type: object, additionalProperties: {type: boolean}}
            holds: {type: integer}
            set_aside: {type: integer}
            dropped: {type: integer}
        learner:
          type: object
          properties: {lag_seconds: {type: number}, queued_bytes: {type: integer}}
        storage:
          description: With a data directory.
          type: object
          properties:
            log_failing: {type: boolean}
            log_failures: {type: integer}
            log_bytes: {description: Since the newest checkpoint., type: integer}
            error: {type: string}
            checkpoint: {type: integer}
            checkpoint_age_seconds: {type: number}
            checkpoint_failing: {type: boolean}
            checkpoint_failures: {type: integer}
        kafka:
          description: By client, which is `events`, `publisher` or `replica`.
          type: object
          additionalProperties:
            type: object
            properties:
              failing: {type: boolean}
              errors: {type: integer}
              error: {type: string}
              read_records: {type: integer}
              lost_records: {type: integer}
              partitions:
                type: object
                additionalProperties:
                  type: object
                  properties: {offset: {type: integer}, lag: {type: [integer, "null"]}}
              model_version: {$ref: "#/components/schemas/Version"}
              staleness_seconds: {type: number}
        replica:
          description: On a replica of either kind.
          type: object
          properties:
            failing: {type: boolean}
            errors: {type: integer}
            error: {type: string}
            staleness_seconds: {type: number}
        request_memory:
          description: Bytes that large requests and unread replies hold, and --request-memory.
          type: object
          properties: {used: {type: integer}, limit: {type: integer}}
        connections:
          description: By port.
          type: object
          additionalProperties: {$ref: "#/components/schemas/Counts"}
        predictions: {type: integer}
        unknown_query_fields: {type: integer}
        out_of_range_amounts: {type: integer}
        warnings: {$ref: "#/components/schemas/Counts"}
        recent_warnings:
          description: Up to 20, newest first. The commonest kind makes room for a new one.
          type: array
          items:
            type: object
            properties:
              time: {$ref: "#/components/schemas/Time"}
              kind: {type: string}
              message: {type: string}
        recent_rejections:
          description: Up to 20, newest first. The commonest kind makes room for a new one.
          type: array
          items:
            type: object
            properties:
              time: {$ref: "#/components/schemas/Time"}
              source: {type: string}
              line: {description: An offset for a Kafka partition., type: integer}
              cause: {type: string}
              error: {type: string}
