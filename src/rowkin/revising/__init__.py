"""From rating tables that were edited by hand to a model that is refitted around the edits."""
