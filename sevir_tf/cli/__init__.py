"""The command line: parse the flags, call one workflow, and print its result."""
