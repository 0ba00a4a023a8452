---
# Converges an Instance on the cluster of MOLECULE_KUBECONFIG, with the variables in the file MOLECULE_VARS.
# tests/nodes/jr2/test_molecule.py converges with it on the test cluster. The usual kubeconfig is never used.
prerun: false
driver:
  name: default
  options:
    managed: false
    ansible_connection_options:
      ansible_connection: local
platforms:
  - name: localhost
provisioner:
  name: ansible
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/collections
    KUBECONFIG: ${MOLECULE_KUBECONFIG:-/set/MOLECULE_KUBECONFIG}
verifier:
  name: testinfra
  directory: ../tests
  env:
    KUBECONFIG: ${MOLECULE_KUBECONFIG:-/set/MOLECULE_KUBECONFIG}
  options:
    override-ini: addopts=
scenario:
  test_sequence: [converge, idempotence, verify]
