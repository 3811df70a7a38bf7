"""The generative models of Vitruvion (Seff et al. 2022), their data and their training."""
