---
# The AWX inventory "agents". Add the variables that jr2_pack.yml wrote.
all:
  hosts:
    localhost:
      jr2_env:
        ANTHROPIC_API_KEY: "{{ lookup('ansible.builtin.env', 'ANTHROPIC_API_KEY') }}"
        CHAT_TOKEN: "{{ lookup('ansible.builtin.env', 'CHAT_TOKEN') }}"
