"""study.toml: a study as a file that its user can read, edit and run again."""
