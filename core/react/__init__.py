"""React: each party's part in training a detector against a rewriter."""
