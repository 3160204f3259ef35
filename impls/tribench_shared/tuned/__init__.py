"""The parts of `fuse` that are the same in every framework. Only `fused` imports this."""
