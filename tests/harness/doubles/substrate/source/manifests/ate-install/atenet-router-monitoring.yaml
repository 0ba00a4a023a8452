apiVersion: monitoring.googleapis.com/v1
kind: PodMonitoring
metadata: {name: atenet-router, namespace: ate-system}
spec: {selector: {matchLabels: {app: atenet-router}}}
