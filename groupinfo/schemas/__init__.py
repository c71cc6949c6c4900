"""The wire layouts of the file formats: only the fields that we use, described in our own words."""
