"""Groups of respondents: latent classes, latent profiles and clusters."""
