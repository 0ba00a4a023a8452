# An overlay's copy, which would clash with the real one.
apiVersion: v1
kind: ConfigMap
metadata: {name: ate-otel-config, namespace: ate-system}
