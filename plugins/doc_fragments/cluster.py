# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Documentation that several modules share."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  kubeconfig:
    description:
      - A kubeconfig, as a path, several paths joined by colons, or its content.
      - On a local connection, a path is also looked for in C(files/), and the file can be encrypted with Ansible Vault.
      - When it is set, the server and credentials in C(K8S_AUTH_*) variables are ignored.
      - Each connection option falls back to the variable C(K8S_AUTH_<OPTION>). With no server from either,
        C(KUBECONFIG) is tried, then C(~/.kube/config), then the pod's service account.
    type: raw
  context:
    description: The kubeconfig's context to use, in place of its current one.
    type: str
  host:
    description: The API server's URL.
    type: str
  api_key:
    description: A bearer token. Like every credential, it is sent only over HTTPS.
    type: str
  username:
    description: A user name for basic authentication.
    type: str
  password:
    description: The password for basic authentication.
    type: str
  validate_certs:
    description: Whether to verify the server's certificate. Turning this off draws a warning.
    type: bool
    aliases: [verify_ssl]
  ca_cert:
    description: A file with the CA that signed the server's certificate.
    type: path
    aliases: [ssl_ca_cert]
  client_cert:
    description: A file with the client's certificate.
    type: path
    aliases: [cert_file]
  client_key:
    description: A file with the client's key.
    type: path
    aliases: [key_file]
  proxy:
    description: An HTTP, HTTPS or SOCKS5 proxy. The default is the kubeconfig's C(proxy-url), then C(HTTPS_PROXY).
    type: str
  no_proxy:
    description: Hosts, domains and networks that are reached without the proxy, separated by commas.
    type: str
  proxy_headers:
    description: Headers for the proxy.
    type: dict
    suboptions:
      proxy_basic_auth:
        description: C(user:password) for the C(Proxy-Authorization) header.
        type: str
      basic_auth:
        description: C(user:password) for the C(Authorization) header.
        type: str
      user_agent:
        description: The C(User-Agent) header.
        type: str
  persist_config:
    description: Accepted so that defaults can be shared with C(kubernetes.core). A kubeconfig is never written to.
    type: bool
  impersonate_user:
    description: The user to act as.
    type: str
  impersonate_groups:
    description: The groups to act as. They need O(impersonate_user), or C(as) in the kubeconfig.
    type: list
    elements: str
"""

    LIMITS = r"""
options:
  cluster_uid:
    description: The UID of the namespace C(kube-system). Any other cluster is refused.
    type: str
  timeout:
    description: Seconds for each wait. The default is 180 for readiness and 300 for a lock.
    type: raw
"""

    READINESS = r"""
options:
  readiness:
    description:
      - Your own rules for when an object is ready. They replace the module's, or cover a kind that it does not know.
      - Each has C(kind), perhaps C(name), and C(ready_when), C(failed_when) or both, which are JMESPath expressions
        over the live object.
    type: raw
"""

    REFUSE_ONLY = r"""
options:
  refuse_only:
    description:
      - Only fail if the task would be refused, and otherwise do nothing.
      - A playbook can so check a later platform before an earlier one has written.
    type: bool
    default: false
    version_added: 0.2.0
"""

    ROLE = r"""
options:
  variables:
    description: Values that override the play's variables of the same names. The action reads the rest from the play.
    type: dict
    default: {}
  controller:
    description: What the action read from files on the controller. Leave it unset.
    type: dict
    default: {}
"""
