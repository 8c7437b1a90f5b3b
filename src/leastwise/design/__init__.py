"""From columns to terms, and the blocks of rows that passes work on."""
