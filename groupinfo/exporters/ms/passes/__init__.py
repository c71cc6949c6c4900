"""The rewrites of a network before and after lowering. `pipeline` has their order."""
