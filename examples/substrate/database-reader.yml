---
# Mounts the bundled database's volume read-only, to copy out its files when it cannot start. While it runs, use backup.yml.
apiVersion: v1
kind: Pod
metadata:
  name: database-reader
  namespace: ate-system
spec:
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 1
  containers:
    - name: reader
      image: busybox:1
      command: [sleep, "86400"]
      volumeMounts:
        - {name: data, mountPath: /data, readOnly: true}
  volumes:
    - name: data
      persistentVolumeClaim: {claimName: data-postgres-0, readOnly: true}
