"""The one step that acts on what the checks find: it decides the columns' roles."""
