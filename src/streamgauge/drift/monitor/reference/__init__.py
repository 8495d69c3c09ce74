"""The monitor's model of the reference data."""
