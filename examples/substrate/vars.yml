---
# Substrate with the bundled PostgreSQL, snapshots in S3 and one pool. Run it from the clone with:
#   ansible-playbook site.yml -e @examples/substrate/vars.yml -e @images.yml -e @vault.yml --ask-vault-pass
# images.yml sets substrate_images; docs/substrate.md lists the images.
substrate_install: true
substrate_database:
  size: 50Gi
  resources:
    requests: {cpu: "1", memory: 2Gi}
substrate_snapshots:
  backend: s3
  region: eu-west-1
  accessKeyId: "{{ vault_snapshots_key_id }}"
  secretAccessKey: "{{ vault_snapshots_secret_key }}"
substrate_worker_pools:
  - name: general
    namespace: workers
    labels: {tier: general}
    replicas: 4
    template:
      resources:
        limits: {cpu: "2", memory: 4Gi}
substrate_atespaces: [billing]
