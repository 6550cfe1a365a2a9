"""Large models and rule-based labellers whose answers the small model learns from."""
