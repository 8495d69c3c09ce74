"""The inputs of a race: learners, logged losses or logged predictions."""
