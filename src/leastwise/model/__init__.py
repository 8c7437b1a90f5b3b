"""The fitted model: prediction, its summary, its file, and further learning."""
