---
# Sets up AWX for one jr2 Instance, with the collection awx.awx and its CONTROLLER_* variables.
# The credential "cluster" is one of AWX's own type "OpenShift or Kubernetes API Bearer Token", with CA data.
- name: Set up AWX for agentinfra.kube
  hosts: localhost
  gather_facts: false
  vars:
    common:
      organization: Default
      inventory: agents
      project: agentinfra.kube
      execution_environment: agentinfra-kube-ee
    templates:
      - name: Converge agents
        playbook: site.yml
        credentials: [cluster, jr2 secrets]
        questions:
          - {variable: jr2_namespace, question_name: Namespace (blank for the Instance's name), type: text, required: false}
          - {variable: agentinfra_timeout, question_name: Seconds for each wait, type: text, required: false}
      - name: Report on agents
        playbook: status.yml
        credentials: [cluster]
        questions: []
      - name: Tear down agents
        playbook: teardown.yml
        credentials: [cluster]
        questions:
          - variable: agentinfra_teardown
            question_name: Parts to remove
            type: multiselect
            choices: [jr2, operator, registration, substrate]
            required: true
          - variable: agentinfra_purge
            question_name: Also delete jr2's data and keys
            type: multiplechoice
            choices: ["false", "true"]
            default: "false"
            required: true
  tasks:
    - name: Define the credential type
      awx.awx.credential_type:
        name: jr2 secrets
        kind: cloud
        inputs:
          fields:
            - {id: anthropic_api_key, label: Anthropic API key, type: string, secret: true}
            - {id: chat_token, label: Chat token, type: string, secret: true}
          required: [anthropic_api_key, chat_token]
        # The inventory reads these with lookup('env', ...), which keeps a value from being taken for a template.
        injectors:
          env:
            ANTHROPIC_API_KEY: !unsafe "{{ anthropic_api_key }}"
            CHAT_TOKEN: !unsafe "{{ chat_token }}"

    - name: Define the job templates
      awx.awx.job_template:
        name: "{{ item.name }}"
        playbook: "{{ item.playbook }}"
        credentials: "{{ item.credentials }}"
        organization: "{{ common.organization }}"
        inventory: "{{ common.inventory }}"
        project: "{{ common.project }}"
        execution_environment: "{{ common.execution_environment }}"
        ask_job_type_on_launch: true
        ask_diff_mode_on_launch: true
        survey_enabled: "{{ item.questions | length > 0 }}"
        survey_spec: {name: "", description: "", spec: "{{ item.questions }}"}
      loop: "{{ templates }}"
