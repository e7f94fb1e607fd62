apiVersion: v2
name: clickodds
description: A learner of click probabilities, its replicas, and optional join workers
version: 3.3.0
appVersion: 3.3.0
