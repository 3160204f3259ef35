"""What the three frameworks' packages have in common. Nothing here imports a framework."""
