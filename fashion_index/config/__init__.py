"""Settings, as pydantic models."""
