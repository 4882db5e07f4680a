"""Write results whole or not at all, and never at the cost of a user's file."""

from rowkin.data.output.destination import check_destination
from rowkin.data.output.moving import Changes
from rowkin.data.output.staging import Staging, check_folder, replacing, staged
from rowkin.data.output.tables import Spool, check_table_suffix, write_table

__all__ = [
    "Changes",
    "Spool",
    "Staging",
    "check_destination",
    "check_folder",
    "check_table_suffix",
    "replacing",
    "staged",
    "write_table",
]
