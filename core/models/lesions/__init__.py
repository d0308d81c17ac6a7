"""The network that marks lesions, and its card and folder."""
