---
# Sets up AWX for one jr2 Instance, with the collection awx.awx and its CONTROLLER_* variables.
# The credential "cluster" is one of AWX's own type "OpenShift or Kubernetes API Bearer Token", with CA data.
# The credential "jr2 secrets" is made here, if both ANTHROPIC_API_KEY and CHAT_TOKEN are in your environment.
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
        questions: &converge_questions
          - {variable: jr2_namespace, question_name: Namespace (blank for the Instance's name), type: text, required: false}
          - {variable: agentinfra_timeout, question_name: Seconds for each wait, type: text, required: false}
      - name: Plan agents
        playbook: site.yml
        job_type: check
        credentials: [cluster, jr2 secrets]
        questions: []
      - name: Apply the approved plan
        playbook: site.yml
        job_type: run
        credentials: [cluster, jr2 secrets]
        questions: []
        # The workflow's plan job passes these on. If it has passed none, the list is empty and the job is refused.
        extra_vars:
          agentinfra_expect_plan: !unsafe "{{ agentinfra_plan_digests | default([], true) }}"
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

    - name: Make the credential
      awx.awx.credential:
        name: jr2 secrets
        credential_type: jr2 secrets
        organization: "{{ common.organization }}"
        inputs:
          anthropic_api_key: "{{ lookup('ansible.builtin.env', 'ANTHROPIC_API_KEY') }}"
          chat_token: "{{ lookup('ansible.builtin.env', 'CHAT_TOKEN') }}"
      # Or a rerun from a shell without them would store blanks in place of the secrets.
      when:
        - lookup('ansible.builtin.env', 'ANTHROPIC_API_KEY') != ''
        - lookup('ansible.builtin.env', 'CHAT_TOKEN') != ''
      no_log: true

    - name: Define the job templates
      awx.awx.job_template:
        name: "{{ item.name }}"
        playbook: "{{ item.playbook }}"
        credentials: "{{ item.credentials }}"
        organization: "{{ common.organization }}"
        inventory: "{{ common.inventory }}"
        project: "{{ common.project }}"
        execution_environment: "{{ common.execution_environment }}"
        job_type: "{{ item.job_type | default('run') }}"
        extra_vars: "{{ item.extra_vars | default(omit) }}"
        ask_job_type_on_launch: "{{ item.job_type is not defined }}"
        ask_diff_mode_on_launch: true
        survey_enabled: "{{ item.questions | length > 0 }}"
        # AWX refuses a survey with no questions.
        survey_spec: "{{ {'name': '', 'description': '', 'spec': item.questions} if item.questions else omit }}"
      loop: "{{ templates }}"

    # Both jobs get the answers to its survey.
    - name: Define the workflow of plan, approval and apply
      awx.awx.workflow_job_template:
        name: Plan, approve and apply agents
        organization: "{{ common.organization }}"
        survey_enabled: true
        survey_spec: {name: "", description: "", spec: *converge_questions}
        workflow_nodes:
          - identifier: plan
            unified_job_template:
              name: Plan agents
              type: job_template
              organization: {name: "{{ common.organization }}"}
            related:
              success_nodes: [{identifier: approval}]
          - identifier: approval
            unified_job_template:
              name: Approve the plan
              type: workflow_approval
              description: Read the plan in the output of the job Plan agents.
              timeout: 86400
            related:
              success_nodes: [{identifier: apply}]
          - identifier: apply
            unified_job_template:
              name: Apply the approved plan
              type: job_template
              organization: {name: "{{ common.organization }}"}
