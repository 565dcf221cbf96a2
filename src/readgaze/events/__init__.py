"""From samples to fixations, and cleaning."""
