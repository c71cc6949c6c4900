"""The wire layouts of the file formats: only the fields that we use, described in our own words."""

from mmap import mmap

type FileBytes = bytes | mmap
"""A whole file: read, or mapped if it is large. Both have a length, slice to bytes and serve as a buffer."""
