"""Tables, schemas and targets: the in-memory form of all input."""
