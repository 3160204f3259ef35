"""Takes cells through the stages: build, check, then time or train."""
