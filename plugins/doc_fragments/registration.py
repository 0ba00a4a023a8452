# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Documentation that the registration modules share."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  endpoint:
    description: The server's C(host:port). The default is a port-forward to its Service.
    type: str
  source:
    description:
      - A git URL or a local repository with the server's source, where the C(.proto) file of its API is read.
      - The default is upstream's GitHub repository.
      - A URL is fetched once for each commit.
    type: str
  commit:
    description: The full hash of the commit that the server was built from. The default is the collection's pin.
    type: str
  tree:
    description: That commit's git tree. The default is the pin's for Substrate, and none for AX.
    type: str
  cluster_uid:
    description: The UID of the namespace C(kube-system). Any other cluster is refused.
    type: str
  timeout:
    description: Seconds for each wait, for readiness or for the ledger's lock. The default is 300.
    type: raw
requirements:
  - git
  - grpcio, grpcio-reflection, grpcio-tools and protobuf
"""

    RECORD = r"""
options:
  owner:
    description:
      - Who owns the record, such as a team. The cluster keeps that in a ConfigMap, the ledger.
      - Another owner's record is always refused.
      - Do not reuse C(registration_owner) here, as the role removes its owner's records that it does not list.
    type: str
    required: true
  definition:
    description:
      - The document that C(kubectl ate) or C(ax apply) takes, as a map or as YAML text.
      - Several are registered as one batch. An unknown field is an error.
    type: raw
  state:
    description: V(absent) deletes only a record that is still as this owner recorded it.
    type: str
    choices: [present, absent]
    default: present
  name:
    description: With O(state=absent), the record's name, in place of O(definition).
    type: str
  atespace:
    description: The atespace of O(name), which is Substrate's own kind of namespace. For AX the default is V(default).
    type: str
  adopt:
    description: Take over a record that nobody has recorded, or that was changed by hand, if its content is as wanted.
    type: bool
    default: false
  wait:
    description: Wait until the record is ready.
    type: bool
    default: true
"""

    INFO = r"""
options:
  name:
    description: Return only the record of this name.
    type: str
  atespace:
    description:
      - Return only records in this atespace.
      - With O(name), it is required for a template, and is V(default) for AX.
    type: str
"""
