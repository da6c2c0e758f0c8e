"""Maximum likelihood for a model whose terms and structure are given."""
