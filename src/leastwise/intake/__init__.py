"""From what the user passed to a source of blocks: containers, columns, missing cells, labels."""
