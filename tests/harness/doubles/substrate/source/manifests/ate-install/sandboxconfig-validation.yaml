apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: sandboxconfig-assets}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [ate.dev], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [sandboxconfigs]}
  validations:
    - expression: has(object.spec.assets)
      message: a config needs assets
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: sandboxconfig-assets}
spec: {policyName: sandboxconfig-assets, validationActions: [Deny]}
