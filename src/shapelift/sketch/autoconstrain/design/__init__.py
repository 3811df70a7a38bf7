"""Design recovery: from the structure of a drawing to a few parameters, and formulas for the rest."""
