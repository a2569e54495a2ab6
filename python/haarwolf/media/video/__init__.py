"""Videos and files of several pages: reading them, and writing them again."""
