---
# The default scenario's converge and checks, on kind with upstream's own Kit and images.
# It needs a container engine, kind, kubectl and npm. tests/nodes/jr2/test_molecule.py runs it with a stand-in for kind.
prerun: false
driver:
  name: default
platforms:
  - name: localhost
provisioner:
  name: ansible
  inventory:
    host_vars:
      localhost:
        ansible_connection: local
        ansible_python_interpreter: "{{ ansible_playbook_python }}"
  playbooks:
    converge: ../default/converge.yml
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/collections
    KUBECONFIG: ${MOLECULE_EPHEMERAL_DIRECTORY}/kubeconfig
verifier:
  name: testinfra
  directory: ../tests
  env:
    KUBECONFIG: ${MOLECULE_EPHEMERAL_DIRECTORY}/kubeconfig
  options:
    override-ini: addopts=
scenario:
  test_sequence: [create, converge, idempotence, verify, destroy]
