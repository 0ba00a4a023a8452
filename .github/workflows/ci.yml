---
name: CI
"on":
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 4 * * 1"
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - name: Give the test nodes what they need of the kernel
        run: |
          sudo modprobe --all overlay br_netfilter
          echo +cpu +memory +pids | sudo tee /sys/fs/cgroup/cgroup.subtree_control
      # The nodes need root and take containerd from Debian 12. Their overlays cannot lie on the container's own, so
      # /tmp is a volume. git refuses a clone that another user owns, so it is copied.
      - name: Run every tier
        run: >-
          docker run --rm --init --privileged --cgroupns=host --env REQUIRE_NODES=1
          --volume /tmp --volume "$PWD:/source:ro" python:3.11-bookworm
          sh -c 'cp -R /source /clone && /clone/.ci/run'
  sanity:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        ansible: ["2.16", "2.18", "2.20"]
    defaults:
      run:
        working-directory: ansible_collections/agentinfra/kube
    steps:
      - uses: actions/checkout@v4
        with:
          path: ansible_collections/agentinfra/kube
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install 'ansible-core==${{ matrix.ansible }}.*'
      - run: ansible-galaxy collection install kubernetes.core -p ../../..
      # The link back to the root is for a clone's own playbooks, and is not part of the collection.
      - run: git rm -rq collections
      # ruff and mypy cover what pep8 and pylint would, with this project's settings.
      - run: ansible-test sanity --python 3.12 --skip-test pep8 --skip-test pylint plugins/ meta/ roles/ playbooks/
