"""The conference demo. It knows nothing of the clinic."""
