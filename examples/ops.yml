---
# The roles between a team's own tasks. Variables given to an include reach only that Instance.
- name: Roll out the agent platforms
  hosts: "{{ ops_hosts | default('localhost') }}"
  gather_facts: false
  tasks:
    - name: Announce the change
      ansible.builtin.debug:
        msg: Converging support and triage

    - name: Converge the support Instance
      ansible.builtin.include_role:
        name: agentinfra.kube.jr2
        rolespec_validate: false
      vars:
        jr2_name: "{{ ops_prefix | default('') }}support"
        jr2_menu_models: [anthropic/claude-sonnet-4-5]
        jr2_secrets:
          - name: ANTHROPIC_API_KEY
            value: "{{ vault_anthropic_api_key }}"

    - name: Add the team's own objects beside it
      agentinfra.kube.apply:
        name: team-settings
        namespace: "{{ jr2_result.instance }}"
        objects:
          - apiVersion: v1
            kind: ConfigMap
            metadata: {name: team-settings}
            data: {TEAM_NAME: support}

    - name: Converge the triage Instance
      ansible.builtin.include_role:
        name: agentinfra.kube.jr2
        rolespec_validate: false
      vars:
        jr2_name: "{{ ops_prefix | default('') }}triage"

    - name: Report what changed
      ansible.builtin.debug:
        msg: "{{ jr2_result.instance }}: {{ jr2_result.msg }}"
