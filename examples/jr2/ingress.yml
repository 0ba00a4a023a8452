---
# Opens the Orchestrator to callers outside the cluster. Change the class, the host and the certificate's Secret, then:
#   kubectl apply --namespace support --filename examples/jr2/ingress.yml
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: jr2-orchestrator
spec:
  ingressClassName: internal
  tls:
    - hosts: [support.agents.example.com]
      secretName: support-tls
  rules:
    - host: support.agents.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: jr2-orchestrator
                port: {number: 4000}
