---
# Gives the Orchestrator and the Instance Harness more room, and runs them and the Effector on a tainted node pool.
jr2_resources:
  orchestrator:
    requests: {cpu: 1, memory: 2Gi}
    limits: {memory: 2Gi}
  instance_harness:
    limits: {cpu: 2, memory: 4Gi}
jr2_placement:
  nodeSelector: {pool: agents}
  tolerations:
    - {key: pool, value: agents, effect: NoSchedule}
