---
# Mounts the bundled database's volume read-only, so that its files can be copied out while the database is stopped.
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
