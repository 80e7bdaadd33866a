"""D3M and DetectGPT: scoring a text against perturbations of itself."""
