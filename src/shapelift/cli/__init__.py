"""The command line: it parses, calls the public API and prints. Heavy imports wait until a command runs."""
