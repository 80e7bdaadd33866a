"""Chat models behind one protocol: transformers, vLLM, or a server."""
