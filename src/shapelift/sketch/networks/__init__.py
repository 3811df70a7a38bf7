"""The networks of Vitruvion (Seff et al. 2022), for inference."""
