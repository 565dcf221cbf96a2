"""What is known of a text before anyone reads it: layout, sentences and word properties."""
