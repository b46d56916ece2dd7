"""From `key=value` to checked settings, and to the parts that they name."""
