apiVersion: v2
name: clickodds
description: A learner of click probabilities, its replicas, and optional join workers
version: 2.1.0
appVersion: 2.1.0
