"""The study again on other labels, to see what its method scores where it should find nothing."""
