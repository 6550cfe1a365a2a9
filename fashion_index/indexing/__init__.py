"""The `index` job: plan what changed, embed it, tag it, and publish a generation."""
