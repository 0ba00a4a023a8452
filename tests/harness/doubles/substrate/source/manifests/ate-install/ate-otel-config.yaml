apiVersion: v1
kind: ConfigMap
metadata: {name: ate-otel-config, namespace: ate-system}
data: {OTEL_EXPORTER_OTLP_ENDPOINT: "http://collector.gke-managed-otel.svc.cluster.local:4317"}
