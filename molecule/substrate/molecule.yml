---
# Installs Substrate on the cluster of MOLECULE_KUBECONFIG, with the variables in the file MOLECULE_VARS.
# tests/nodes/substrate/test_install.py runs it on the test cluster. The usual kubeconfig is never used.
prerun: false
driver:
  name: default
  options: {managed: false, ansible_connection_options: {ansible_connection: local}}
platforms: [{name: localhost}]
provisioner:
  name: ansible
  env: &environment
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/collections
    KUBECONFIG: ${MOLECULE_KUBECONFIG:-/set/MOLECULE_KUBECONFIG}
  options:
    extra-vars: "@${MOLECULE_VARS:-/set/MOLECULE_VARS}"
verifier:
  name: testinfra
  env: *environment
  options: {override-ini: addopts=}
scenario:
  test_sequence: [converge, idempotence, verify]
