"""Matching a model to photos: the posterior cost, its terms, its optimisers and their schedule."""
