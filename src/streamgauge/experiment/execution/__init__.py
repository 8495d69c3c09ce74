"""Planning, scheduling and execution of a comparison's runs."""
