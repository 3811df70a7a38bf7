"""Autoconstraining: propose relations, rank them, keep what the solver allows, and dimension the rest."""
