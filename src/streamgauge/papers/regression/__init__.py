"""The experiment of the online regression paper."""
