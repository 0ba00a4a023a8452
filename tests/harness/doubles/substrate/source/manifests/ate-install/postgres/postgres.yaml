apiVersion: v1
kind: ConfigMap
metadata: {name: postgres-config, namespace: ate-system}
data:
  hba.conf: |
    local all all trust
    hostssl all all all trust clientcert=verify-ca
  start: |
    CERT=/tmp/server.pem
    umask 077 && cat /run/servicedns/credential-bundle.pem > "${CERT}"
    [ -d "${PGDATA}" ] || { initdb -U postgres -N --locale=C && echo 'CREATE DATABASE atepg' | postgres --single -F postgres; }
    exec postgres -F -h '*' -c hba_file=/etc/postgres/hba.conf -c ssl=on -c ssl_cert_file="${CERT}" \
      -c ssl_key_file="${CERT}" -c ssl_ca_file=/run/podidentity/trust-bundle.pem
---
apiVersion: v1
kind: Service
metadata: {name: postgres, namespace: ate-system}
spec:
  clusterIP: None
  selector: {app: postgres}
  ports: [{port: 5432}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: postgres, namespace: ate-system}
spec:
  serviceName: postgres
  selector: {matchLabels: {app: postgres}}
  template:
    metadata: {labels: {app: postgres}}
    spec:
      terminationGracePeriodSeconds: 2
      securityContext: {runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
      containers:
        - name: postgres
          image: postgres:17-alpine
          command: [sh, /etc/postgres/start]
          env: [{name: PGDATA, value: /data/pg}]
          ports: [{containerPort: 5432}]
          readinessProbe: {tcpSocket: {port: 5432}, periodSeconds: 1}
          resources: {requests: {cpu: "4"}}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: config, mountPath: /etc/postgres}
            - {name: servicedns, mountPath: /run/servicedns}
            - {name: podidentity, mountPath: /run/podidentity}
      volumes:
        - {name: config, configMap: {name: postgres-config}}
        - name: servicedns
          projected:
            sources:
              - podCertificate:
                  signerName: servicedns.podcert.ate.dev/identity
                  keyType: ECDSAP256
                  credentialBundlePath: credential-bundle.pem
        - name: podidentity
          projected:
            sources:
              - clusterTrustBundle:
                  signerName: podidentity.podcert.ate.dev/identity
                  labelSelector: {matchLabels: {podcert.ate.dev/canarying: live}}
                  path: trust-bundle.pem
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 500Gi}}
