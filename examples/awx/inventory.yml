---
# The AWX inventory "agents". Add the variables that jr2_pack.yml wrote.
all:
  hosts:
    localhost:
      jr2_name: support
      jr2_secrets:
        - name: ANTHROPIC_API_KEY
          value: "{{ lookup('ansible.builtin.env', 'ANTHROPIC_API_KEY') }}"
        - name: CHAT_TOKEN
          value: "{{ lookup('ansible.builtin.env', 'CHAT_TOKEN') }}"
