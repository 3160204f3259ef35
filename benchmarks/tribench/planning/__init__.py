"""From options to cells, with every refusal made before anything is allocated."""
