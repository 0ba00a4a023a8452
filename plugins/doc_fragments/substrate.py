# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Documentation that Substrate's upgrade and rollback share."""

from __future__ import annotations


class ModuleDocFragment:
    MOVE = r"""
options:
  hand_over:
    description: Return at each drained node that has actors, for the play to run C(substrate_drain_tasks).
    type: bool
    default: false
  drained:
    description: The node for which the play has just run those tasks. Its actors are now waited for.
    type: str
"""
