---
- name: Converge
  ansible.builtin.import_playbook: ../../playbooks/site.yml

- name: Report
  ansible.builtin.import_playbook: ../../playbooks/status.yml
