# It has the name of the plain gateway, and needs a key pool that nothing makes.
apiVersion: apps/v1
kind: Deployment
metadata: {name: atenet-egress, namespace: ate-system}
spec:
  selector: {matchLabels: {app: atenet-egress}}
  template:
    metadata: {labels: {app: atenet-egress}}
    spec:
      containers: [{name: minter, image: "ko://github.com/agent-substrate/substrate/cmd/sdsmint"}]
      volumes: [{name: ca, secret: {secretName: egress-mitm-ca-pool}}]
