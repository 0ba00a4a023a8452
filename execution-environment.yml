---
# For AWX: ansible-builder build --tag agentinfra-kube-ee
# It holds what the collection needs. The collection itself comes with the AWX project.
version: 3
images:
  base_image:
    name: quay.io/centos/centos:stream9
dependencies:
  python_interpreter:
    package_system: python3.12
    python_path: /usr/bin/python3.12
  ansible_core:
    package_pip: ansible-core>=2.16
  ansible_runner:
    package_pip: ansible-runner
  galaxy:
    collections:
      - name: kubernetes.core
        version: ">=3.1.0"
  python: requirements.txt
  system: bindep.txt
# To add a cloud's auth plugin, which a kubeconfig's `exec` entry runs, and to bake in the Substrate source for jobs
# that cannot reach it (then set substrate_source: /opt/substrate.git):
#
# additional_build_steps:
#   append_final:
#     - RUN $PYCMD -m pip install awscli
#     - RUN git clone --bare https://git.example.com/mirrors/substrate.git /opt/substrate.git
#     - RUN git config --system safe.directory /opt/substrate.git
