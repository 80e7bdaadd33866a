"""What the machines have, who gets which share, and bringing models to them."""
