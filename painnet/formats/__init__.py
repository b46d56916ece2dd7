"""From bytes to arrays. Nothing here knows of subjects or labels."""
