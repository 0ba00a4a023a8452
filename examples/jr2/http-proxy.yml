---
# Sends the Instance's Effects and the repo cache's clones through an HTTP proxy. Calls to models do not use it.
proxy_env:
  - {name: HTTP_PROXY, value: "http://proxy.example.com:3128"}
  - {name: HTTPS_PROXY, value: "http://proxy.example.com:3128"}
  # The kubelet fills in the API server's address.
  - {name: NO_PROXY, value: "localhost,127.0.0.1,.svc,.cluster.local,$(KUBERNETES_SERVICE_HOST)"}
  # Node reads the others only with this.
  - {name: NODE_USE_ENV_PROXY, value: "1"}

jr2_patches:
  - target: {kind: Deployment, name: jr2-instance-effector}
    patch:
      spec:
        template:
          spec:
            containers:
              - {name: effector, env: "{{ proxy_env }}"}
  - target: {kind: DaemonSet, name: jr2-repo-cache}
    patch:
      spec:
        template:
          spec:
            containers:
              - {name: agent, env: "{{ proxy_env }}"}
