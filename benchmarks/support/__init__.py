"""What the benchmarks share: data, stand-ins and ways of measuring."""
