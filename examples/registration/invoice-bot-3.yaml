---
# A template cannot change, so its name carries a number.
metadata:
  atespace: billing
  name: invoice-bot-3
workerSelector:
  matchLabels:
    tier: general
containers:
  - name: bot
    # Put your own image and its digest here.
    image: registry.example.org/invoice-bot@sha256:5f70bf18a086007016e948b04aed3b82103a36bea41755b6cddfaf10ace3c6ef
    env:
      - name: MODE
        value: nightly-batch
    wakeupProbe:
      httpGet: {path: /up, port: 8080}
    volumeMounts:
      - {name: state, mountPath: /state}
volumes:
  - name: state
    durableDir: {}
resources:
  limits:
    - {name: cpu, quantity: "2"}
    - {name: memory, quantity: 1Gi}
snapshotConfig:
  storageLocation: gs://example-snapshots/billing/
sandboxConfig:
  sandboxClass: SANDBOX_CLASS_GVISOR
  configName: gvisor-default
