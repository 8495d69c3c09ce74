"""Kafka topics as feeds and as destinations. The client is in the extra ``kafka``."""
