---
apiVersion: ax.io/v1alpha1
kind: Workspace
metadata:
  name: ledger-src
  atespace: billing
spec:
  git:
    - name: app
      repo: https://git.example.org/ledger.git
      branch: main
      depth: 1
---
apiVersion: ax.io/v1alpha1
kind: Gateway
metadata:
  name: git-only
  atespace: billing
spec:
  egress:
    allowlist:
      hosts:
        - {host: git.example.org, port: 443}
---
apiVersion: ax.io/v1alpha1
kind: Model
metadata:
  name: planner
  atespace: billing
spec:
  provider: google
  model: example-model
  # The Secret planner-key must be in the namespace billing.
  secretKey: {name: planner-key, key: API_KEY}
  parameters:
    temperature: 0.2
