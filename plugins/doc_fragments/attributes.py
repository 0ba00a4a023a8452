# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the modules do in check mode and in diff mode. Each takes the first part, and one other or its own words."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  check_mode:
    description: Can say what it would change, without changing it.
  diff_mode:
    description: Can show how each thing that it changes differs.
"""

    OBJECTS = r"""
options: {}
attributes:
  check_mode:
    support: full
    details: It writes nothing and waits for nothing, and refuses what a real run would refuse before its first write.
  diff_mode:
    support: full
    details: It shows each Kubernetes object before and after. For a Secret it names the keys, and hides the values.
"""

    RECORDS = r"""
options: {}
attributes:
  check_mode:
    support: full
    details: The servers have no dry run, so it only reads them and checks the documents itself. It waits for nothing.
  diff_mode:
    support: full
    details: It shows each record before and after. Values under C(env), and logins in URLs, are hidden.
"""

    READ_ONLY = r"""
options: {}
attributes:
  check_mode:
    support: full
    details: It writes nothing in either mode.
  diff_mode:
    support: N/A
    details: It has no change to show.
"""
