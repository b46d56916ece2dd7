"""The command line: the program, its commands, and the papers' tables."""
