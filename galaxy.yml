---
namespace: agentinfra
name: kube
version: 0.2.0
readme: README.md
authors:
  - The agentinfra.kube maintainers
description: Install, check, upgrade and remove AI-agent platforms on Kubernetes
license:
  - GPL-3.0-or-later
tags: [cloud, infrastructure, kubernetes, agents, jr2]
dependencies:
  kubernetes.core: ">=3.1.0"
repository: https://github.com/agentinfra/kube
build_ignore:
  - "*.tar.gz"
  - .ansible
  - .ansible-lint
  - .ci
  - .github
  - .gitignore
  - .mypy_cache
  - .pytest_cache
  - .ruff_cache
  - .venv
  - Makefile
  - ansible.cfg
  - collections
  - molecule
  - pyproject.toml
  - execution-environment.yml
  - backup-key.txt
  - backups
  - packs
  - plans
  - backup.yml
  - jr2_*.yml
  - restore.yml
  - site.yml
  - status.yml
  - substrate_*.yml
  - teardown.yml
  - tests
  - tools
