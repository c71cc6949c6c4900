"""groupinfo."""
