"""The command line: parse, call one public function, print."""

from rowkin.cli.app import main

__all__ = ["main"]
