"""From a file or a DataFrame to checked, coded columns."""
