"""What a worker does with a step: claim it, make its call, and say how the attempt ended."""
